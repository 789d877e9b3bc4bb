#!/usr/bin/env bats
# `verify` passes an honest PMU, and names what a lying one gets wrong. tests/slow has every model.
# shellcheck disable=SC2154 # bats sets $stderr

load helpers

# verify STATUS OPTION...
verify() {
    run "-$1" --separate-stderr timeout 120 bareperf verify "${@:2}"
}

# row NAME PATTERN: the row of that check goes on like this.
row() {
    grep -Eq "^$1  +$2" <<<"$output" || {
        printf 'no row: %s %s\n%s\n' "$1" "$2" "$output"
        return 1
    }
}

# blames NAMES: those checks failed, and no others.
blames() {
    [ "$stderr" = "bareperf: error: wrong answers from $1" ]
}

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

@test "an E-core is checked with its own counters" {
    verify 0 --model lunarlake --cpu 1 --cpu-flags "$METERED"
    row "fixed 6 topdown-retiring" '.* ok'
    [[ $output != *"counter 8"* && $output != *"fixed 3"* ]]
}

@test "a miswired event is named" {
    verify 1 --model haswell --cpu-flags vpmu-miswire=0x81d0:0x82d0
    row L1-dcache-loads '.* FAILED$'
    blames L1-dcache-loads
}

@test "swapped LLC filters are named" {
    verify 1 --model haswell --cpu-flags vpmu-swap-llc=on
    blames "LLC-load-hits, LLC-load-misses"
}

@test "a frozen counter is named" {
    verify 1 --model haswell --cpu-flags vpmu-freeze=2
    blames "counter 2 instructions, counter 2 wrap-around, counter 2 PMI"
}

@test "dropped PMIs are named, and cost no count" {
    verify 1 --model k10 --cpu-flags vpmu-drop-pmi=4
    row "PMI delivery" 'sled +64 +48 .* FAILED$'
    blames "counter 0 PMI, counter 1 PMI, counter 2 PMI, counter 3 PMI, PMI delivery"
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
