#!/usr/bin/env bats
# Jobs and input over an emulated serial line. One target serves the whole file, so the tests run in order.
# shellcheck disable=SC2154 # bats sets $stderr
load helpers
load serial

setup_file() {
    export BATS_NO_PARALLELIZE_WITHIN_FILE=true
    start_target "$BATS_FILE_TMPDIR"
    export TARGET_PID=$!
}

teardown_file() {
    kill "$TARGET_PID"
}

@test "the C library is not sent, nor a program that the target holds, and its addresses and counts stay" {
    write_program 1 30000
    runs_sum
    holds "$(sent) > 30000 && $(sent) < 56000"
    first="$output $(column instructions 1)"

    # Neither a small job in between nor a host with an empty cache matters.
    bareperf info --target "$(line)" >/dev/null
    rm -r cache/bareperf/sent
    runs_sum
    holds "$(sent) < 200"
    [ "$output $(column instructions 1)" = "$first" ]

    sed -i 's/printf(/fflush(stdout); &/' sum.c
    runs_sum
    holds "$(sent) < 10000"

    # A damaged copy in the cache is not used.
    sed -i 's/fflush(stdout); //' sum.c
    sed -i s/main/mane/ cache/bareperf/sent/*
    runs_sum
    holds "$(sent) > 30000"
    [ "$output $(column instructions 1)" = "$first" ]
}

@test "a program that overwrites what the target holds is sent again" {
    cat >vandal.c <<'END'
#include <stdint.h>
/* Changes each copy of this word above the program, where the target keeps its last job beyond a guard. */
static volatile uint64_t word = 0x6F76657277726974;
static int is_mapped(uintptr_t address)
{
    uint64_t entry;
    __asm__("mov %%cr3, %0" : "=r"(entry));
    for (int shift = 39; shift >= 12; shift -= 9) {
        entry = ((uint64_t *)(entry & 0xFFFFFFFFFF000))[address >> shift & 511];
        if (!(entry & 1) || entry & 0x80)
            break;
    }
    return entry & 1;
}
int main(void)
{
    int copies = 0;
    for (volatile uint64_t *at = &word + 1; at < &word + (32 << 20) / 8 && (uintptr_t)at < 250 << 20; at++)
        if (!((uintptr_t)at & 4095) && !is_mapped((uintptr_t)at))
            at += 511;
        else if (*at == word)
            *at = ++copies;
    return copies < 2; /* the job's own file, and the one that is kept */
}
END
    for _ in 1 2; do
        bareperf stat --target "$(line)" -e instructions vandal.c 2>/dev/null
        holds "$(sent) > 1000"
    done
}

@test "a UART that is polled loses nothing, as the target is silent while parts arrive" {
    write_program 2 30000
    runs_sum --baud 1000000 --fifo 16
    [ "$(lost)" = 0 ]
}

@test "damage and a console server's small buffer cost only the parts that they spoil" {
    write_program 3 30000
    runs_sum --damage 4000 --seed 1
    holds "$(lost) > 0 && $(sent) < 75000"
    write_program 4 3000
    runs_sum --baud 1000000 --buffer 5000
    holds "$(lost) > 0 && $(sent) < 40000"
}

@test "a slow line with a long delay is sent no part twice" {
    write_program 5 100
    runs_sum
    write_program 6 100
    runs_sum --baud 38400 --latency 400
    holds "$(sent) < 700"
}

@test "a host that dies in mid-upload leaves no trace in the next job" {
    write_program 7 10
    runs_sum
    before=$output
    mv sum.c small.c
    write_program 8 20000
    run -1 --separate-stderr bareperf stat --target "$(line --cut 5000)" sum.c
    says 'the line to the target closed'
    run -0 --separate-stderr bareperf stat --target "$(line)" -e instructions small.c
    [ "$output" = "$before" ]
}

@test "input is compressed, survives damage, and is read no further than the program asks" {
    cat >copy.c <<'END'
#include <stdlib.h>
#include <unistd.h>
char bytes[1 << 17];
int main(int count, char **words)
{
    for (long left = atol(words[1]), size; left && (size = read(0, bytes, left)) > 0; left -= size)
        write(1, bytes, size);
}
END
    seq 20000 >numbers
    { bareperf stat --target "$(line)" -e instructions copy.c 100000 2>/dev/null && cat; } <numbers >copied
    cmp numbers copied
    holds "$(sent) < 60000"

    gzip <numbers >noise
    bareperf stat --target "$(line --damage 4000 --seed 2)" -e instructions copy.c 100000 <noise >copied 2>/dev/null
    cmp noise copied
    holds "$(lost) > 0"
}

@test "a greeting that is out of date costs only a second upload" {
    write_program 10 10
    runs_sum
    bareperf info --target "$(line) | tee greeting" >/dev/null
    bareperf stat --target "$(line)" -e instructions "$PROGRAMS/loop.S" 1 2>/dev/null
    target=$(line)
    run -0 --separate-stderr bareperf stat --target "exec:grep -a -m 1 @bl greeting; ${target#exec:}" -e instructions sum.c
    [ "${output% *}" = "$(<sum)" ]
    holds "$(sent) > 30000"
}

@test "a target of another version gets only the probe" {
    run -1 --separate-stderr bareperf info --target "exec:head -c 1 >received; echo @bl1:AAAAAQABAADunIBZ; cat >>received"
    says 'another version of bareperf.efi: its link protocol is 1'
    [ "$(od -An -tx1 received)" = ' 05' ]
}
