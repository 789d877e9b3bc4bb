#!/usr/bin/env bash
# Usage: run.sh [MODEL...]. What bareperf and Linux perf each cost, by the emulator's meter, in one run.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
(($#)) || set -- ivybridge zen4

# metered COMMAND ARGUMENT...: in xAPIC mode, as Linux is.
metered() {
    build/bareperf "$1" --target vpmu --model "$model" --cpu-flags "x2apic=off,vpmu-meter=$work/meter" "${@:2}" \
        2>"$work/errors" || {
        cat "$work/errors" >&2
        return 1
    }
}

# mean KEY SUM COUNT
mean() {
    awk -v key="$1" -v sum="$2" -v count="$3" '{ meter[$1] = $2 }
        END { printf "%s %.0f\n", key, meter[sum] / meter[count] }' "$work/meter"
}

ours() {
    local record=(record -o /dev/null -c 100003) program=(tests/programs/deep.c 16 100000000)
    metered "${record[@]}" -e instructions "${program[@]}"
    mean sample_instructions nmi_instructions nmis
    mean sample_accesses nmi_accesses nmis
    metered "${record[@]}" -e instructions -g "${program[@]}"
    mean stack_sample_instructions nmi_instructions nmis
    metered "${record[@]}" -e instructions,branches "${program[@]}"
    mean two_event_instructions nmi_instructions nmis
    metered stat -e task-clock --cflags -Iinclude tests/programs/library.c build/libbareperf.a stop_and_start
    mean stop_start_instructions window_instructions windows

    # The first counter's raw count of an empty window, which on the virtual PMU is exact.
    metered bench -basic_mode -verbose -n_measurements 1 -e r00c0,branches,branch-misses,cache-misses >/dev/null
    sed -n 's/.*r00c0, shorter series, run 1: /window_instructions /p' "$work/errors"

    # loop.S has 2,000,000 N + 7 instructions.
    for _ in 1 2 3 4 5; do
        metered stat -x, -e instructions tests/programs/loop.S 9
        cut -d, -f1 "$work/errors"
    done | sort -n | awk '{ count[NR] = $1; sum += $1 }
        END { printf "count_error %.0f\ncount_spread %d\n", sum / NR - 18000007, count[NR] - count[1] }'
}

row() {
    awk -v key="$1" -v title="$2" -v target="$3" 'FILENAME ~ /linux$/ && $1 == key { linux = $2 }
        FILENAME ~ /ours$/ && $1 == key { ours = $2 }
        END {
            printf "%-44s %10s %9d %7d %7s%s\n", title, linux == "" ? "-" : linux, ours, target,
                (linux != "" && ours > 0) ? sprintf("%.1fx", linux / ours) : "-", (ours > target || ours < 0) ? "  MISSED" : ""
        }' "$work/linux" "$work/ours"
}

for model; do
    echo "measuring on $model" >&2
    bench/linux.sh "$model" >"$work/linux" &
    ours >"$work/ours"
    wait $!
    printf '\n%-44s %10s %9s %7s %7s\n' "$model" 'Linux perf' bareperf target better
    row sample_instructions 'Instructions per sample' 100
    row stack_sample_instructions 'The same with a 16-frame stack' 330
    row two_event_instructions 'The same with two events and no stack' 200
    row sample_accesses 'PMU and APIC accesses per sample' 4
    row stop_start_instructions 'Instructions to stop and restart counting' 30
    row window_instructions 'An empty four-counter window (nanoBench: 45)' "$(grep -qE '^(k10|zen3|yonah)$' <<<"$model" && echo 30 || echo 20)"
    row count_error 'Error of an instruction count' 0
    row count_spread 'Spread of an instruction count, 5 runs' 0
done
