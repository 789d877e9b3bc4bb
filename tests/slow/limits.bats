#!/usr/bin/env bats
# bareperf on what KVM and Xen leave of the PMU, on other PMUs that fall short, and at its own limits.
# shellcheck disable=SC2154 # bats sets $stderr
load ../commands/helpers

# under MODE MODEL [PROPERTY]: one machine for the rest of the test, so each job also meets what the last one left.
under() {
    serve --model "$2" --cpu-flags "vpmu-hypervisor=$1${3:+,$3}"
}

# shows FILTER ANSWER: of `info`, by jq.
shows() {
    run -0 --separate-stderr bareperf info --json
    diff <(echo "$2") <(jq -c "$1" <<<"$output")
}

# counts EVENTS COUNTS
counts() {
    run -0 --separate-stderr bareperf stat -x, -e "$1" "$PROGRAMS/loop.S" 1
    diff <(echo "$2") <(grep -v '^bareperf' <<<"$stderr" | cut -d, -f1 | paste -sd,)
}

# profiles EVENTS: 70/30 from PMIs, by the first of them, which counts instructions.
profiles() {
    run -0 --separate-stderr bareperf record -e "$1" -c 5000 "$PROGRAMS/split.c" 5000 4000 cli
    near "$(taken "${1%%,*}")" 4000 150
    says ' 0 foreign NMIs'
    near "$(share seventy --event "${1%%,*}")" 70 2.5
}

benches() {
    run -0 --separate-stderr bareperf bench -asm 'add rax, rbx; add rbx, rax' -e "instructions,$1"
    says 'instructions: 2.00'
    says "cannot count $1"
    [[ $output != *"$1: 0.00"* ]]
}

NONE='<not supported>'
TAKEN='[.registers[] | select(.taken) | .name]'

@test "KVM: version 2, and no offcore events" {
    under kvm sapphirerapids
    shows "[.hypervisor, .perfmon_version, .gp_mask, .fixed_mask, $TAKEN]" '["KVM",2,255,7,[]]'
    counts instructions,branches,LLC-loads,slots "2000007,1000001,$NONE,$NONE"
    says 'LLC-loads: its filter register is missing'
    profiles instructions
    benches LLC-loads
}

@test "KVM: a filter that is forgotten gives no false 0" {
    under kvm-lax skylake
    counts instructions,LLC-loads "2000007,$NONE"
}

@test "KVM: a counter that the host keeps for its watchdog is left out" {
    under kvm zen3 vpmu-freeze=0
    shows "$TAKEN" '["PERF_CTL0","PERF_CTR0"]'
    counts instructions,branches 2000007,1000001
}

@test "KVM: sampling goes on where the host masks AMD's LVTPC" {
    under kvm-6.6 zen4
    profiles instructions
}

@test "Xen with vpmu=on: no AnyThread, and neither a context switch nor a hidden overflow ends sampling" {
    under xen-busy skylake
    shows "[.hypervisor, .perfmon_version, $TAKEN]" '["Xen",3,[]]'
    counts instructions,L1-dcache-loads,r2000c0,LLC-loads "2000007,3,$NONE,$NONE"
    profiles instructions
    benches LLC-loads

    # Each of the rare event's NMIs is a chance for the common one to overflow while LVTPC is masked.
    run -0 --separate-stderr bareperf record -e cpu/event=0xc0,period=1000,name=common/,cpu/event=0xc4,period=50000,name=rare/ \
        "$PROGRAMS/loop.S" 9
    near "$(taken common)" 18000 150 # 3% fewer if those wait for the next PMI
}

@test "Xen with vpmu=arch: only the architectural events" {
    under xen-arch sapphirerapids
    counts instructions,branches,L1-dcache-loads "2000007,1000001,$NONE"
    profiles instructions,branches
    benches L1-dcache-loads
    shows "[.perfmon_version, .fixed_mask, $TAKEN]" '[3,15,[]]'
}

@test "Xen with vpmu=ipc: selects cannot be cleared, nor Nehalem's erratum worked around" {
    under xen-ipc nehalem
    counts instructions,r00c0,r00c0,r00c0,r00c0,branches "2000007,2000007,2000007,2000007,2000007,$NONE"
    says 'vpmu=ipc'
    shows "$TAKEN" '[]'
    profiles instructions
    benches branches
    run -2 --separate-stderr bareperf record -e branches demo
    says 'cannot sample branches'
}

@test "Xen with vpmu=off: the cause, the remedy and the timer" {
    under xen-off skylake
    shows .hypervisor '"Xen"'
    says 'vpmu=on'
    run -0 --separate-stderr bareperf record "$PROGRAMS/split.c" 5000 4000
    says 'sampling cpu-clock from a timer instead'
    near "$(share seventy)" 70 3
}

@test "counts pass 32 bits where writes are not full width, with and without a status register" {
    for model in core2 yonah; do
        run -0 --separate-stderr bareperf stat --model $model --cpu-flags vpmu-width=32 -x, -e instructions \
            "$PROGRAMS/phases.c" 750000000
        # main() and the NMI of each wrap add a few hundred.
        near "$(column instructions 1)" 4500000500 500
    done
}

@test "ZX-C's overflows are acknowledged" {
    serve --model zhaoxin --cpu-flags family=6,model=25
    profiles r00c0
}

@test "the rest of a period keeps Haswell's minimum, and a count survives overflows that never interrupt" {
    run -0 --separate-stderr bareperf stat --model haswell --cpu-flags "$METERED" -e task-clock \
        --cflags "\"-I$ROOT/include\"" "$PROGRAMS/switching.c" "$ROOT/build/libbareperf.a"
    [ "$output $(meter shortest_period)" = '100000 32' ]
}

@test "ten million samples' worth in a 256 MiB guest gives a fair profile of the whole run" {
    run -0 --separate-stderr bareperf record --memory 256M -g -e instructions -c 500 "$PROGRAMS/phases.c" 833333333
    says 'Thinned to'
    for phase in early middle late; do
        near "$(share $phase)" 33.33 1
    done
    near "$(weight)" 5000000000 50000000
}
