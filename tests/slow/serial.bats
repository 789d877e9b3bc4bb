#!/usr/bin/env bats
# Jobs over an emulated serial line that are large, slow, or need a machine of their own.
# shellcheck disable=SC2030,SC2031,SC2154 # bats sets $stderr, and teardown() runs in each test's own shell
load ../commands/helpers
load ../commands/serial

@test "through the firmware's Serial I/O protocol" {
    start_target "$PWD" -append 'serve --uart firmware'
    helpers+=($!)
    write_program 9 10000
    runs_sum --baud 1000000 --fifo 16 --damage 8000
    runs_sum
    holds "$(sent) < 200"
}

@test "at 9600 baud and with a long delay, no part is sent twice and the count is exact" {
    start_target "$PWD"
    helpers+=($!)
    run -0 --separate-stderr bareperf stat --target "$(line --baud 9600 --latency 500 --fifo 16)" -x, -e instructions \
        "$PROGRAMS/loop.S" 1
    [ "$(column instructions 1)" = 2000007 ]
    holds "$(sent) < 4500"
}

@test "a program of megabytes is kept, and one that does not fit is refused" {
    start_target "$PWD" -m 128
    helpers+=($!)
    { printf "\37" && head -c 210000 /dev/urandom; } >noise
    for _ in 1 2 3 4 5 6 7 8; do cat noise; done >table
    echo '.data; .globl table; table: .incbin "table"; .section .note.GNU-stack' >table.s
    echo 'extern char table[]; int main(void) { return table[0] != 0x1F; }' >large.c
    bareperf stat --target "$(line)" -e instructions large.c table.s
    holds "$(sent) > 200000"
    bareperf stat --target "$(line)" -e instructions large.c table.s an-argument
    holds "$(sent) < 2000"

    echo 'char table[100 << 20] = {1}; int main(int count) { return table[count]; }' >huge.c
    run -1 --separate-stderr bareperf stat --target "$(line)" huge.c
    says 'the target has no room'
    bareperf info --target "$(line)"
}
