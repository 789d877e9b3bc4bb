#!/usr/bin/env bash
# Times `bareperf report` and `perf report` on the same samples, each with a stack of 12 to 15 frames.
set -euo pipefail
build=$(realpath "$(dirname "$0")/../build")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# The best of three, in CPU seconds and peak MiB.
measure() {
    for _ in 1 2 3; do
        HOME=$work command time -f '%U %S %M' "${@:2}" 2>&1 >/dev/null | tail -n 1
    done | awk -v title="$1" '!best || $1 + $2 < best { best = $1 + $2; peak = $3 }
        END { printf "%-52s %7.2f s %8.1f MiB\n", title, best, peak / 1024 }'
}

"$build/make-up" 1000000 2000 1 >million
"$build/make-up" 10000000 2000 1 >ten-million
"$build/bareperf" export -i million --format perf 2>/dev/null
echo
measure 'perf report, a million samples' perf report --stdio
measure 'perf report --no-children -g none' perf report --stdio --no-children -g none
measure 'bareperf report' "$build/bareperf" report -i million
measure 'bareperf report, ten million' "$build/bareperf" report -i ten-million
measure 'bareperf report --html, a million' "$build/bareperf" report -i million --html page.html
measure 'bareperf export --format perf, a million' "$build/bareperf" export -i million --format perf
measure 'bareperf diff, a million each' "$build/bareperf" diff million million
