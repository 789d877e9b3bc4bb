# A clone of this tree, with a cache of its own, in the hands of an ordinary user.
# shellcheck disable=SC2034,SC2154 # helpers.bash sets $ROOT, and the tests use the variables

# as_user COMMAND...: with nothing of the tests' PATH, cache or make, and as nobody if we are root.
as_user() {
    local drop=()
    ((EUID != 0)) || drop=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
    "${drop[@]}" env -u MAKEFLAGS -u MAKELEVEL -u XDG_CACHE_HOME -u BAREPERF_TARGET -u TMPDIR -u SUDO_USER -u CC \
        HOME="$WORLD/home" PATH=/usr/local/bin:/usr/bin:/bin "$@"
}

give_to_user() {
    ((EUID != 0)) || chown -R nobody:nogroup "$@"
}

# Sets $WORLD, which holds everything, $CLONE and $CLONE_CACHE. What is not yet committed here is cloned too.
make_clone() {
    # No other user may enter bats's own folders.
    WORLD=$(mktemp -d /tmp/bareperf-test.XXXXXX)
    export WORLD CLONE=$WORLD/checkout CLONE_CACHE=$WORLD/home/.cache/bareperf
    mkdir -p "$WORLD/origin" "$CLONE_CACHE"
    tar -C "$ROOT" --exclude=./.git --exclude=./build -c . | tar -C "$WORLD/origin" -x
    local qemu
    qemu=$(realpath "$ROOT/build/qemu-vpmu")
    cp -R "$qemu" "$qemu.notices" "$(realpath "$ROOT/build/sdk/newlib")" "$(realpath "$ROOT/build/zstd")" \
        "$("$ROOT/scripts/events.sh")" "$CLONE_CACHE"
    give_to_user "$WORLD"
    as_user git -C "$WORLD/origin" init -q
    as_user git -C "$WORLD/origin" add -A
    as_user git -C "$WORLD/origin" -c user.name=test -c user.email=test@localhost commit -qm test
    as_user git clone -q "file://$WORLD/origin" "$CLONE"
}

# Goes to an empty folder of the user's.
setup() {
    cd "$(as_user mktemp -d "$WORLD/a folder.XXXXXX")" || return
    helpers=()
}

teardown_file() {
    rm -rf "$WORLD"
}

# profiles_c PREFIX: the command there builds a program, counts it exactly, and finds its 70/30 split.
profiles_c() {
    local PATH=$1/bin:$PATH
    cp "$PROGRAMS"/{split.c,loop.S} .
    run -0 --separate-stderr as_user "$1/bin/bareperf" stat --target vpmu -e instructions loop.S 1
    says '2,000,007      instructions'
    as_user "$1/bin/bareperf" record --target vpmu -g -e instructions -c 5000 split.c 10000 5000
    near "$(share seventy)" 70 2
    run -0 --separate-stderr as_user "$1/bin/bareperf" report --sort line
    says split.c:
}

# links_kernel PREFIX: the installed example kernel builds with pkg-config's flags, and profiles itself.
links_kernel() {
    local PATH=$1/bin:$PATH example=$1/share/doc/bareperf/examples/kernel flags
    # shellcheck disable=SC2162 # pkg-config escapes spaces with backslashes
    read -a flags < <(PKG_CONFIG_LIBDIR=$1/lib/pkgconfig pkg-config --cflags --libs bareperf)
    as_user x86_64-linux-gnu-gcc -O2 -g -ffreestanding -mcmodel=kernel -fno-pie -mno-red-zone -mgeneral-regs-only \
        -fno-stack-protector -fcf-protection=none -fno-omit-frame-pointer -nostdlib -static -T "$example/kernel.lds" \
        -Wl,--eh-frame-hdr,--build-id=none "$example"/*.[cS] "${flags[@]}" -o kernel.elf
    as_user "$example/run.sh" "$1/lib/bareperf/qemu-vpmu" Skylake-Client,check=off,pmu=on bareperf.log kernel.elf
    near "$(share checksum_packets --symbols kernel.elf)" 70 1.5
}
