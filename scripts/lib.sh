# shellcheck shell=bash
# What every set-up script shares: the cache, packages and progress. Messages go to stderr.

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/bareperf

say() {
    printf 'set-up: %s\n' "$*" >&2
}

die() {
    say "error: $*"
    exit 1
}

# lock NAME: wait until no other set-up script works on NAME. Held until this (sub)shell ends.
lock() {
    local fd
    mkdir -p "$CACHE"
    exec {fd}>"$CACHE/$1.lock"
    flock "$fd"
}

# need PACKAGE...: name the packages that are missing and install them.
need() (
    local package missing=() as_root=()
    if ! command -v dpkg-query >/dev/null; then
        say "no apt here, so assuming that the equivalents of these are installed: $*"
        return
    fi
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    # Only now, so that a script that has all it needs does not wait for another's installation.
    lock packages
    say "installing ${missing[*]}"
    if ((EUID != 0)); then
        sudo -v || die "as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    # An unrelated broken source fails the update, yet leaves the lists that we need.
    "${as_root[@]}" apt-get update -qq >&2 || say "apt-get update failed; trying the lists at hand"
    step "installing" "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y --no-install-recommends "${missing[@]}"
)

# step TITLE COMMAND...: run COMMAND with a sign of life every 15 seconds, and its output only if it fails.
step() {
    local title=$1 log ticker status=0 began=$SECONDS
    shift
    log=$(mktemp)
    say "$title"
    (
        # Reading a pipe that nobody writes is a sleep that leaves no process behind.
        exec {never}<> <(:)
        while ! read -r -t 15 -u "$never" && kill -0 $$ 2>/dev/null; do
            say "$title, $((SECONDS - began)) s: $(tail -n 1 "$log" | cut -c 1-60)"
        done
    ) >/dev/null &
    ticker=$!
    "$@" >"$log" 2>&1 || status=$?
    kill "$ticker"
    wait "$ticker" 2>/dev/null || true
    ((status == 0)) || tail -n 40 "$log" >&2
    rm -f "$log"
    ((status == 0)) || die "$title failed"
}

# fingerprint FILE...: a short hash of the contents, to name what is built from them in the cache.
fingerprint() {
    cat "$@" | sha256sum | cut -c 1-12
}
