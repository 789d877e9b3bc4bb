#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets $stderr
load helpers

library() {
    run -0 --separate-stderr bareperf stat -e task-clock --cflags "\"-I$ROOT/include\"" "${@:2}" \
        "$PROGRAMS/library.c" "$ROOT/build/libbareperf.a" "$1"
}

@test "the archive needs only mem*, defines only bp_*, is small, and uses no vector register" {
    archive=$ROOT/build/libbareperf.a
    x86_64-linux-gnu-nm -u -j "$archive" >needed
    run -1 grep -vxE 'mem(cpy|set|cmp|move)|.*:|' needed
    x86_64-linux-gnu-nm -g --defined-only -j "$archive" >defined
    run -1 grep -vxE 'bp_.*|.*:|' defined
    read -r text data bss _ < <(x86_64-linux-gnu-size "$archive" | tail -n 1)
    holds "$text <= 48 * 1024 && $data + $bss == 0"
    x86_64-linux-gnu-objdump -d "$archive" >code
    grep -q wrmsr code
    run -1 grep -E '%[xyz]?mm[0-9]|-0x[0-9a-f]+\(%rsp\)' code
}

@test "stopping and restarting costs at most 30 instructions" {
    for model in skylake zen4; do
        library stop_and_start --model $model --cpu-flags "$METERED"
        [ "$(meter windows)" = 1000 ]
        holds "$(meter window_instructions) <= 30000"
    done
}

@test "the cost of starting and stopping is not in the count" {
    for model in skylake k10; do
        library exact_windows --model $model
        [ "$output" = '20010 10000' ]
    done
}

@test "regions nest, subtract their own cost, and summarize" {
    library regions
    # Count, count in the histogram, minimum, median, 99th percentile, maximum, unmatched calls.
    says 'outer 200 200 1202 1202 1202 1202 0'
    says 'inner 200 200 1001 1001 1001 1001 0'
    says 'empty 200 200 0 0 0 0 0'
    says 'same 1'
    read -r _ count _ minimum median p99 maximum unmatched < <(grep uneven <<<"$output")
    [ "$count $unmatched" = '200 1' ]
    near "$minimum" 100 2
    near "$median" 10000 313
    near "$p99" 19800 619
    near "$maximum" 20000 2
}

@test "misuse gets a status and changes nothing" {
    library misuse
    [ "$(tr -d '\n' <<<"$output")" = 1111111 ]
}

# kernel QEMU CPU
kernel() {
    "$ROOT/examples/kernel/run.sh" "$1" "$2" bareperf.log
    near "$(share checksum_packets --symbols "$ROOT/build/kernel.elf")" 70 1.5
    folded --symbols "$ROOT/build/kernel.elf" | grep '^network_task;copy_packets '
    grep 'unknown NMIs: 0' bareperf.log
    bareperf report --symbols "$ROOT/build/kernel.elf" | grep -E 'Region copy, .*: 200 visits'
}

@test "the example kernel's two tasks each get their own counts" {
    for model in skylake core2 zen3 zen4; do
        kernel qemu-vpmu "$(awk -v model=$model '$1 == model { print $4 }' "$ROOT/qemu/models.txt")"
        # 200 turns of 50,000, and the few instructions of each yield() that come before the save.
        near "$(awk '/housekeeping: instructions/ { print $3 + 0 }' bareperf.log)" 10005000 5000
    done
}

@test "the example kernel samples from its own timer where there is no PMU" {
    kernel qemu-system-x86_64 max
    grep 'housekeeping: instructions not counted' bareperf.log
}
