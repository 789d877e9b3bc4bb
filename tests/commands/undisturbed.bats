#!/usr/bin/env bats
# Neither our own work nor an earlier job shows in a run. helpers.bash has the same for each model's counts.
# shellcheck disable=SC2154 # bats sets $stderr
load helpers

@test "a loop with no stores has none under record, and rotation adds no loads or stores" {
    run -0 --separate-stderr bareperf record -e instructions,L1-dcache-stores "$PROGRAMS/loop.S" 9
    says ' 0      L1-dcache-stores'
    [ "$(taken L1-dcache-stores)" = 0 ]

    run -0 --separate-stderr bareperf stat -x, -e "$(printf 'L1-dcache-loads,L1-dcache-stores,%.0s' {1..6})branches" "$PROGRAMS/loop.S" 9
    holds "$(column L1-dcache-loads 5 | head -1) < 100"
    [ "$(column L1-dcache-stores 1 | sort -u)" = 0 ]
    holds "$(column L1-dcache-loads 1 | sort -n | tail -1) <= 20"
}

@test "a byte on the serial line in mid-run is in no count" {
    serve
    cat >chatter <<'END'
#!/usr/bin/env bash
# Passes its input on, and adds a line feed whenever it has been quiet for a moment.
while IFS= read -r -t 0.02 line || (($? > 128)); do
    printf '%s\n' "$line"
done
END
    chmod +x chatter
    run -0 --separate-stderr bareperf stat -x, -e instructions,branches \
        --target "exec:./chatter | (cd '$XDG_CACHE_HOME/bareperf/served' && socat - UNIX-CONNECT:line)" "$PROGRAMS/loop.S" 9
    [ "$(column instructions 1) $(column branches 1)" = '18000007 9000001' ]
}

@test "a run with foreign NMIs says how many, and is not called exact" {
    run -0 --separate-stderr bareperf stat -e instructions "$PROGRAMS/mishaps.c" foreign_nmis
    says '100 foreign NMIs'
    says ' 0 SMIs'
    says 'instructions  (disturbed)'
}

@test "every job finds the same machine, whatever the one before did to it" {
    serve
    "$ROOT/build/sdk/cc" "$PROGRAMS/state.c" -o state
    state() {
        bareperf stat -e instructions ./state 2>errors
        grep -o '[0-9,]* *instructions' errors
    }
    state >expected
    for name in flags control debug vectors apic gs idt gdt cr3 bss heap under; do
        run bareperf stat -e instructions ./state $name
        holds "$status <= 1"
        state | diff expected -
    done
    bareperf bench -e instructions -asm_init 'vpcmpeqd ymm15, ymm15, ymm15; mov rax, cr0; bts rax, 30; mov cr0, rax'
    state | diff expected -
    run -1 grep 'started again' served
}

@test "a target whose own tables were changed restarts, and says so" {
    serve
    cat >vandal.c <<'END'
int main(void)
{
    unsigned long *table;
    __asm__("mov %%cr3, %0" : "=r"(table));
    table[300] = table[0];
}
END
    run -1 --separate-stderr bareperf stat -e instructions vandal.c
    says 'restart'
    [ "$(bareperf bench -asm nop -e instructions 2>/dev/null)" = 'instructions: 1.00' ]
    grep 'started again' served
}

@test "sampling the clock adds nothing to the time, and too short a period is throttled" {
    seconds() {
        awk '/seconds of emulated/ { print $1 }' <<<"$stderr"
    }
    run -0 --separate-stderr bareperf stat -e cpu-clock "$PROGRAMS/loop.S" 1
    exact=$(seconds)
    for events in cpu-clock instructions,cpu-clock; do
        for period in 2000 100000; do
            run -0 --separate-stderr bareperf record --timeout 20 -e $events -c $period "$PROGRAMS/loop.S" 1
            near "$(seconds)" "$exact" "$exact / 200"
            near "$(weight -e cpu-clock)" "$exact * 1e9" "$exact * 1e9 / 25"
        done
    done
}
