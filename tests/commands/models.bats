#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets $stderr
load helpers

@test "every emulated model has a test, here or in tests/slow" {
    for model in $(models); do
        grep -q "works_on ${model}[ ;]" "$ROOT"/tests/{commands,slow}/models.bats
    done
}

@test "yonah: version 1" { works_on yonah; }
@test "core2: 40 bits and no full-width writes" { works_on core2; }
@test "skylake" { works_on skylake; }
@test "zen3: no status register, and late NMIs" { works_on zen3; }
@test "zen4" { works_on zen4; }

@test "the other CPUs start in xAPIC mode too" {
    bareperf info --smp 4 --cpu-flags x2apic=off --json >./info
    [ "$(jq -c '[.cpus, .apic]' info)" = '["0-3","xAPIC"]' ]
}

@test "a constrained event is put where it counts" {
    # Loads count only on counters 0 to 3 here, and the events before them could take those.
    run -0 --separate-stderr bareperf stat -x, \
        -e branches,r00c4,r00c5,r412e,r4f2e,mem_inst_retired.all_loads "$PROGRAMS/loop.S" 1
    [ "$(column mem_inst_retired.all_loads 1) $(column mem_inst_retired.all_loads 5)" = '3 100.00' ]
}

@test "a period beyond 31 bits is refused where writes are not full width" {
    run -2 --separate-stderr bareperf record --model core2 --cpu-flags "$METERED" -e branches -c 3G demo
    says 'can be at most'
}
