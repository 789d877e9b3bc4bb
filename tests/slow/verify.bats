#!/usr/bin/env bats
# `verify` on every model and kind of core, and against events that are wired to a close relative.
# shellcheck disable=SC2154 # bats sets $stderr

load ../commands/helpers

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
