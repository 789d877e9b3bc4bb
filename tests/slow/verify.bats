#!/usr/bin/env bats
# `verify` on every model and kind of core, and against each fault that the virtual PMU can inject.
# shellcheck disable=SC2154 # bats sets $stderr

load ../commands/helpers
load ../commands/verify

@test "verify passes on every model and kind of core" {
    local name cpus cpu
    while read -r name _ cpus _; do
        for ((cpu = 0; cpu < cpus; cpu++)); do
            run --separate-stderr timeout 120 bareperf verify --model "$name" --cpu "$cpu" --cpu-flags "$METERED" </dev/null
            echo "# $name, CPU $cpu: ${lines[-1]}" >&3
            [ "$status" -eq 0 ]
            says " passed, 0 failed"
        done
    done < <(grep -v '^#' "$ROOT/qemu/models.txt")
}

@test "verify tells an event from its nearest neighbour" {
    local model wiring event
    while read -r model wiring event; do
        run -1 --separate-stderr timeout 120 bareperf verify --model "$model" \
            --cpu-flags "vpmu-miswire=$wiring" </dev/null
        says "wrong answers from $event"
    done <<'END'
haswell 0x3c:0xc0 cycles
zen4 0x76:0xc0 cycles
haswell 0xc0:0x2c2 instructions
haswell 0xc4:0x20c4 branches
haswell 0xc5:0x10c4 branch-misses
haswell 0x4f2e:0x151 cache-references
haswell 0x412e:0x4f2e cache-misses
haswell 0x108:0x151 dTLB-load-misses
zen4 0x964:0xff60 cache-misses
END
}

@test "an E-core is checked with its own counters" {
    verify 0 --model lunarlake --cpu 1 --cpu-flags "$METERED"
    row "fixed 6 topdown-retiring" '.* ok'
    [[ $output != *"counter 8"* && $output != *"fixed 3"* ]]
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
