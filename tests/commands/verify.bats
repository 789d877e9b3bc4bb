#!/usr/bin/env bats
# `verify` passes an honest PMU, and names what a lying one gets wrong. tests/slow has every model and fault.
# shellcheck disable=SC2154 # bats sets $stderr

load helpers
load verify

@test "an honest PMU passes, around the counters that firmware owns" {
    verify 0 --model sandybridge --cpu-flags "vpmu-firmware=on,$METERED"
    says "processor:    GenuineIntel-6-2A-7"
    says "microcode:    0x"
    says "hypervisor:   QEMU"
    row instructions 'additions .* 65,5[0-9]{2}  nothing .* ok$'
    row LLC-load-hits 'L3-chase .* memory-chase .* ok \(modelled\)$'
    row "counter 3 wrap-around" '.* ok$'
    row "fixed 1 cycles" 'skipped: .* taken'
    row skid '.* from 2 to 2 instructions$'
    [ "$(meter msr_0x38d) $(meter msr_0x186) $(meter msr_0x1a6) $(meter lvtpc)" = "0x330 0x0 0x0 0x10000" ]
}

@test "AMD's events have their own meanings, and those that it lacks are absent" {
    verify 0 --model zen3 --cpu-flags "$METERED"
    row cache-references 'L2-chase .* L1-chase .* ok'
    row LLC-load-misses 'absent: '
    row skid '.* from 40 to 40 instructions$'
}

@test "a miswired event is named" {
    verify 1 --model haswell --cpu-flags vpmu-miswire=0x81d0:0x82d0
    row L1-dcache-loads '.* FAILED$'
    blames L1-dcache-loads
}

@test "-e shows how any event responds to each benchmark" {
    verify 0 -e r08c4,page-faults
    says "r08c4: config=0x8c4"
    row "  branches" '16,38[0-9] +0\.250$'
    row "  loads" '[0-9] +0\.000$'
    says "page-faults: absent: "
}

@test "a bad event, and no PMU, are explained" {
    verify 2 -e cylces
    says "did you mean 'cycles'"
    verify 1 --cpu-flags pmu=off
    says "there is no PMU to verify: "
    says "qemu-vpmu with pmu=on"
}
