# What the tests of Linux programs share. They build and run those here too, so they need an x86-64 host.
# shellcheck disable=SC2154 # helpers.bash sets $ROOT and $PROGRAMS

# build_linux NAME OUTPUT [FLAG...]
build_linux() {
    gcc -O2 -g -D_GNU_SOURCE -I"$ROOT" -pthread "$PROGRAMS/linux/$1.c" -o "$2" "${@:3}"
}

# same_as_linux [--OPTION=VALUE...] PROGRAM [ARG...]: each runs in an empty folder, and they print the same.
same_as_linux() {
    local options=()
    while [[ $1 == --* ]]; do
        options+=("$1")
        shift
    done
    rm -rf linux ours && mkdir linux ours
    (cd linux && env -i "$(command -v "$1")" "${@:2}" >../linux.out </dev/null)
    (cd ours && bareperf stat "${options[@]}" -x, -e instructions "$@" >../ours.out </dev/null)
    [ -s linux.out ]
    diff -a linux.out ours.out
}

# instructions ARGUMENT...: of `stat`.
instructions() {
    bareperf stat -x, -e instructions "$@" 2>&1 >/dev/null | awk -F, '$3 == "instructions" { print $1 }'
}

# reaching REGEX: the percentage of bareperf.log's weight whose stacks match.
reaching() {
    folded | awk -v root="$1" '{ all += $NF; if ($0 ~ root) whole += $NF } END { print 100 * whole / all }'
}
