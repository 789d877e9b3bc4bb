#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets $stderr
load helpers

count_on() {
    awk -F, -v cpu="$1" -v event="$2" '$1 == cpu && $4 == event { print $2 }' <<<"$stderr"
}

@test "a function runs on several cores at once, with counts by core and in total" {
    serve --model alderlake --smp 4
    run -0 --separate-stderr bareperf stat -x, -e instructions --cpus 1-3 --function work "$PROGRAMS/cores.c"
    [ "$output" = '3 3 3' ]
    near "$(count_on CPU2 instructions)" 4000000 30
    near "$(count_on CPU3 instructions)" 6000000 30
    [ "$(count_on all instructions)" = $(($(count_on CPU1 instructions) + $(count_on CPU2 instructions) + $(count_on CPU3 instructions))) ]

    run -0 --separate-stderr bareperf stat -e instructions --cpus all --function meet "$PROGRAMS/cores.c"
    [ "$output" = '4 4 4' ]

    # More events than counters, so the first CPU's timer has to reach the others.
    run -0 --separate-stderr bareperf stat -x, -e "$(printf 'r00c4,%.0s' {1..11})branches" --cpus 0,1 --function work "$PROGRAMS/cores.c" 4
    near "$(count_on CPU1 branches)" 8000000 400000

    run -1 --separate-stderr bareperf stat --cpus all --function crash_on_last "$PROGRAMS/cores.c"
    [[ $stderr =~ '#UD invalid opcode in crash_on_last'.*'on CPU 3' ]]
    run -2 --separate-stderr bareperf stat --cpus 2-4 --function work "$PROGRAMS/cores.c"
    says "this machine's 4 CPUs"
    run -2 --separate-stderr bareperf stat --cpus all --function absent "$PROGRAMS/cores.c"
    says "no function 'absent'"
}

@test "each core has a ring of its own, and the report shows both" {
    run -0 --separate-stderr bareperf record --smp 2 -e instructions -c 5000 --cpus all --function work "$PROGRAMS/cores.c" 5
    near "$(share on_even)" 33.3 1
    bareperf report -n 1 >./report
    grep -A3 "CPU 0's part" report | grep -E '(99|100)\.[0-9]+% .* on_even'
    grep -A3 "CPU 1's part" report | grep -E '(99|100)\.[0-9]+% .* on_odd'
}

@test "with no PMU, the timer samples every core" {
    bareperf record --smp 2 --cpu-flags pmu=off --cpus all --function work "$PROGRAMS/cores.c" 5 2>report
    grep -A3 "CPU 0's part" report | grep on_even
    grep -A3 "CPU 1's part" report | grep on_odd
}
