#!/usr/bin/env bash
# Usage: serial.sh [BUILD]. Times whole commands over an emulated 115200-baud line with 50 ms of latency each way.
# BUILD is the folder of another bareperf to measure instead. Fails if a second run takes 1.5 s or more.
set -euo pipefail
build=$(realpath "${1:-$(dirname "$0")/../../build}")
# shellcheck source=tests/benchmark/common.sh
source "$(dirname "$0")/common.sh"

SECOND_RUN_LIMIT=1.5
LINE="$ROOT/build/serial-line --baud 115200 --latency 50 --count bytes socat - UNIX-CONNECT:line"

# A target that has run nothing yet.
start_target() {
    rm -f line
    "$ROOT/tests/qemu.sh" skylake -bios /usr/share/ovmf/OVMF.fd -kernel "$build/bareperf.efi" \
        -serial unix:line,server=on,wait=off 2>/dev/null &
    target=$!
    until [[ -S line ]]; do sleep 0.1; done
    "$build/bareperf" info --target 'exec:socat - UNIX-CONNECT:line' >/dev/null 2>&1
}

stop_target() {
    kill "$target"
    wait "$target" || true
}

# measure TITLE SOURCE: prints a row, and leaves the time in $seconds.
measure() {
    local sent received
    command time -o seconds -f %e "$build/bareperf" stat --target "exec:$LINE" "$2" >/dev/null 2>errors || {
        cat errors >&2
        stop_target
        exit 1
    }
    seconds=$(<seconds)
    read -r sent received _ <bytes
    printf '| %s | %s s | %s | %s |\n' "$1" "$seconds" "$sent" "$received"
}

# runs TITLE SOURCE, in which an edit replaces the comment with a statement.
runs() {
    start_target
    measure "$1, first run" "$2"
    measure "$1, second run" "$2"
    awk "BEGIN { exit !($seconds < $SECOND_RUN_LIMIT) }" || too_slow+=("$1")
    sed -i 's|/\* edit \*/|sum ^= sum >> 3;|' "$2"
    measure "$1, edited" "$2"
    stop_target
}

cat >small.c <<'END'
volatile long sum;
int main(void) { for (int i = 0; i < 1000; i++) { sum += i; /* edit */ } }
END
cat >printf.c <<'END'
#include <stdio.h>
volatile long sum;
int main(void) { for (int i = 0; i < 1000; i++) { sum += i; /* edit */ } printf("%ld\n", sum); }
END
cat >reader.c <<'END'
#include <stdio.h>
int main(void) { while (getchar() != EOF) {} }
END
seq 100000 | head -c 100000 >text || true
head -c 100000 /dev/urandom >noise

too_slow=()
echo '| Command | Time | Bytes to the target | Bytes back |'
echo '|---|--:|--:|--:|'
runs 'A small program' small.c </dev/null
runs 'With printf' printf.c </dev/null
start_target
measure 'A reader, with no input' reader.c </dev/null
measure 'Again, with 100 kB of numbers' reader.c <text
measure 'Again, with 100 kB of noise' reader.c <noise
stop_target
((!${#too_slow[@]})) || {
    echo "a second run took $SECOND_RUN_LIMIT s or more: ${too_slow[*]}" >&2
    exit 1
}
