#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets $stderr
load helpers

# An exact count, a fair profile and a cheap sample.
works_on() {
    run -0 --separate-stderr bareperf stat --model "$@" -x, -e instructions,branches "$PROGRAMS/loop.S" 2
    [ "$(column instructions 1) $(column branches 1)" = '4000007 2000001' ]

    run -0 --separate-stderr bareperf record --model "$@" -e instructions -c 5000 --cpu-flags "$METERED" "$PROGRAMS/split.c" 5000 40000 cli
    near "$(taken instructions)" 40000 700
    near "$(share seventy)" 70 1
    [[ $stderr != *'foreign NMIs'* ]]
    holds "$(meter nmi_instructions) / $(meter nmis) <= 100 && $(meter nmi_accesses) / $(meter nmis) <= 4"
}

@test "every emulated model has a test here" {
    for model in $(models); do
        grep -q "works_on ${model}[ ;]" "$BATS_TEST_FILENAME"
    done
}

@test "yonah: version 1" { works_on yonah; }
@test "core2: 40 bits and no full-width writes" { works_on core2; }
@test "nehalem" { works_on nehalem; }
@test "sandybridge" { works_on sandybridge; }
@test "sandybridge-ep" { works_on sandybridge-ep; }
@test "ivybridge" { works_on ivybridge; }
@test "haswell" { works_on haswell; }
@test "skylake" { works_on skylake; }
@test "skylake-sp" { works_on skylake-sp; }
@test "sapphirerapids" { works_on sapphirerapids; }
@test "alderlake: a P-core" { works_on alderlake; }
@test "alderlake: an E-core" { works_on alderlake --cpu 1; }
@test "lunarlake: version 6" { works_on lunarlake; }
@test "lunarlake: an E-core, with a hole in its fixed counters" { works_on lunarlake --cpu 1; }
@test "k10" { works_on k10; }
@test "zen3: no status register, and late NMIs" { works_on zen3; }
@test "zen4" { works_on zen4; }
@test "zhaoxin" { works_on zhaoxin; }

@test "a hybrid is enumerated on each core" {
    bareperf info --model lunarlake --smp 6 --json >./info
    [ "$(jq -c '[.cpus, .gp_mask, .fixed_mask]' info)" = '["0,2,4",1023,15]' ]
    [ "$(jq -c '.other_cores | map([.cpus, .gp_mask, .fixed_mask])' info)" = '[["1,3,5",255,119]]' ]
    run -2 --separate-stderr bareperf stat --model alderlake --cpu 2 demo
    says 'there is no CPU 2'
}

@test "the other CPUs start in xAPIC mode too" {
    bareperf info --smp 4 --cpu-flags x2apic=off --json >./info
    [ "$(jq -c '[.cpus, .apic]' info)" = '["0-3","xAPIC"]' ]
}

@test "a constrained event is put where it counts" {
    # Loads count only on counters 0 to 3 here, and the events before them could take those.
    run -0 --separate-stderr bareperf stat --model skylake -x, \
        -e branches,r00c4,r00c5,r412e,r4f2e,mem_inst_retired.all_loads "$PROGRAMS/loop.S" 1
    [ "$(column mem_inst_retired.all_loads 1) $(column mem_inst_retired.all_loads 5)" = '3 100.00' ]
}

@test "a period beyond 31 bits is refused where writes are not full width" {
    run -2 --separate-stderr bareperf record --model core2 -e branches -c 3G demo
    says 'can be at most'
}
