# What the tests of whole commands share. Each test runs in an empty folder of its own.
# shellcheck disable=SC2034,SC2154 # bats sets $output and $stderr, and the tests use the variables

bats_require_minimum_version 1.5.0

ROOT=$(realpath "$BATS_TEST_DIRNAME/../..")
PROGRAMS=$ROOT/tests/programs
QEMU=$ROOT/tests/qemu.sh
SHARED=$ROOT/../shared/data
export BAREPERF_TARGET=vpmu PATH=$ROOT/build:$PATH

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    mkdir tmp
    helpers=()
    export TMPDIR=$PWD/tmp
    # A cache of its own, except that all tests and runs share the snapshots. Each distinct machine costs one boot.
    REAL_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}
    export XDG_CACHE_HOME=$PWD/cache
    mkdir -p cache/bareperf "$ROOT/build/snapshots"
    ln -s "$ROOT/build/snapshots" cache/bareperf
}

models() {
    awk '!/^#/ { print $1 }' "$ROOT/qemu/models.txt"
}

# says TEXT: the last `run --separate-stderr` printed it, on either stream.
says() {
    [[ $output$'\n'$stderr == *"$1"* ]] || {
        printf 'expected: %s\nstdout: %s\nstderr: %s\n' "$1" "$output" "$stderr"
        return 1
    }
}

# holds EXPRESSION: true in awk's arithmetic.
holds() {
    awk "BEGIN { exit !($1) }" || {
        echo "does not hold: $1"
        return 1
    }
}

# near VALUE EXPECTED TOLERANCE
near() {
    holds "$1 >= $2 - $3 && $1 <= $2 + $3"
}

# column EVENT N: of the last `stat -x,`.
column() {
    awk -F, -v event="$1" -v n="$2" '$3 == event { print $n; found = 1 } END { exit !found }' <<<"$stderr"
}

# marked [EXPORT_OPTION...]: the stacks of bareperf.log.
marked() {
    bareperf export --format folded "$@" 2>/dev/null
}

# folded [EXPORT_OPTION...]: the same, without the marks of what is modelled or inferred.
folded() {
    marked "$@" | sed 's/^\[modelled\];//; s/_\[inferred\]//g'
}

# everything_in CAPTURE: each count and sample, without the run's identity.
everything_in() {
    bareperf report -i "$1" --sort address && bareperf export --format trace -i "$1" -o -
}

# share FUNCTION [EXPORT_OPTION...]: its own percentage of the weight.
share() {
    folded "${@:2}" | awk -v name="$1" '{ n = split($1, path, ";"); all += $2; if (path[n] == name) own += $2 }
        END { print 100 * own / all }'
}

weight() {
    folded "$@" | awk '{ all += $2 } END { printf "%.0f\n", all }'
}

# taken EVENT: the samples that the last `record` took.
taken() {
    sed -n "s/^ Profile of $1[^:]*: \([0-9,]*\) samples taken.*/\1/p" <<<"$stderr" | tr -d ,
}

# meter KEY: what the virtual PMU wrote at the end of a run with `--cpu-flags "$METERED"`. Tests give that option with
# most models even if they read no meter, so that one snapshot of each model serves them all.
METERED=vpmu-meter=meter
meter() {
    awk -v key="$1" '$1 == key { print $2; found = 1 } END { exit !found }' meter
}

# per_nmi KEY: rounded, as the few NMIs of the calibration are in the meter too.
per_nmi() {
    awk "BEGIN { printf \"%.0f\", $(meter "$1") / $(meter nmis) }"
}

# works_on MODEL [OPTION...]: an exact count, a fair profile and a cheap sample.
works_on() {
    local machine=(--model "$@" --cpu-flags "$METERED")
    run -0 --separate-stderr bareperf stat "${machine[@]}" -x, -e instructions,branches "$PROGRAMS/loop.S" 2
    [ "$(column instructions 1) $(column branches 1)" = '4000007 2000001' ]

    run -0 --separate-stderr bareperf record "${machine[@]}" -e instructions -c 5000 "$PROGRAMS/split.c" 5000 40000 cli
    near "$(taken instructions)" 40000 700
    near "$(share seventy)" 70 1
    says ' 0 foreign NMIs'
    holds "$(per_nmi nmi_instructions) <= 90 && $(per_nmi nmi_accesses) <= 4"
    leaves_no_trace_on "$@"
}

# serve [OPTION...]: one machine for the rest of the test.
serve() {
    bareperf serve "$@" 2>served &
    helpers+=($!)
    until grep -q serving served; do
        kill -0 $!
        sleep 0.1
    done
    export BAREPERF_TARGET=served
}

teardown() {
    end_helpers
}

end_helpers() {
    for helper in "${helpers[@]}"; do
        kill "$helper" 2>/dev/null || true
        wait "$helper" || true
    done
}

# The command of a machine that runs bareperf.efi with no job. Add its firmware and serial line.
MACHINE="$QEMU skylake -kernel $ROOT/build/bareperf.efi"

# counts COMMAND ARGUMENT...: those that it prints, on one line.
counts() {
    bareperf "$@" 2>&1 | awk '/^ *[0-9,]+ +(instructions|branches|L1-)/ { gsub(",", ""); printf "%s ", $1 }'
}

# leaves_no_trace_on MODEL [OPTION...]: neither sampling nor rotation changes a count.
leaves_no_trace_on() {
    local machine=(--model "$@" --cpu-flags "$METERED") events=(instructions branches L1-dcache-loads L1-dcache-stores)
    local exact event i
    "$ROOT/build/sdk/cc" "$PROGRAMS/phantom.c" -o phantom
    read -ra exact < <(counts stat "${machine[@]}" --passes -e "$(IFS=, && echo "${events[*]}")" ./phantom && echo)
    # Some processors have no event for loads or stores.
    holds "${#exact[@]} >= 2"
    for i in "${!exact[@]}"; do
        event=${events[i]}
        [ "$(counts record "${machine[@]}" -g -c 4001 -e "$event" ./phantom)" = "${exact[i]} " ]
        ((i == 0)) || [ "$(counts record "${machine[@]}" -c 2000 -e "instructions,$event" ./phantom)" = "${exact[0]} ${exact[i]} " ]
    done
    [[ $event != L1-dcache-stores || $(share none -e "$event") = 0 ]]
    [[ $(counts stat "${machine[@]}" -e "instructions:D$(printf ',branches%.0s' {1..12})" ./phantom) == "${exact[0]} "* ]]
}
