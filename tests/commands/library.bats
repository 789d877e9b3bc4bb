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
    holds "$text <= 96 * 1024 && $data + $bss == 0"
    x86_64-linux-gnu-objdump -d "$archive" >code
    grep -q wrmsr code
    run -1 grep -E '%[xyz]?mm[0-9]|-0x[0-9a-f]+\(%rsp\)' code
}

@test "stopping and restarting costs at most 28 instructions" {
    for model in skylake zen4; do
        library stop_and_start --model $model --cpu-flags "$METERED"
        [ "$(meter windows)" = 1000 ]
        holds "$(meter window_instructions) <= 28000"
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

# cpu_of MODEL: QEMU's -cpu for it.
cpu_of() {
    awk -v model="$1" '$1 == model { print $4 }' "$ROOT/qemu/models.txt"
}

# build_kernel BOARD_FOLDER ARGUMENT...: into kernel.elf.
build_kernel() {
    x86_64-linux-gnu-gcc -O2 -g -Wall -Wextra -Werror -I"$ROOT/include" -ffreestanding -mcmodel=kernel -fno-pie \
        -mno-red-zone -mgeneral-regs-only -fno-stack-protector -fcf-protection=none -fno-omit-frame-pointer \
        -nostdlib -static -T "$1/kernel.lds" -Wl,--eh-frame-hdr,--build-id=none "$1/board.c" "$1/start.S" "${@:2}" \
        -o kernel.elf
}

# kernel QEMU CPU [KERNEL]
kernel() {
    local elf=${3:-$ROOT/build/kernel.elf}
    "$ROOT/examples/kernel/run.sh" "$1" "$2" bareperf.log "$elf"
    near "$(share checksum_packets --symbols "$elf")" 70 1.5
    folded --symbols "$elf" | grep '^network_task;copy_packets '
    grep 'unknown NMIs: 0' bareperf.log
    bareperf report --symbols "$elf" | grep -E 'Region copy, .*: 200 visits'
}

@test "the example kernel's two tasks each get their own counts" {
    for model in skylake core2 zen3 zen4; do
        kernel qemu-vpmu "$(cpu_of $model)"
        # 200 turns of 50,000, and the few instructions of each yield() that come before the save.
        near "$(awk '/housekeeping: instructions/ { print $3 + 0 }' bareperf.log)" 10005000 5000
    done
}

@test "the example kernel samples from its own timer where there is no PMU" {
    kernel qemu-system-x86_64 max
    grep 'housekeeping: instructions not counted' bareperf.log
}

@test "the first release's example kernel builds and runs unchanged" {
    git -C "$ROOT" cat-file -e 2a4b4d2 || skip "needs the repository's history"
    git -C "$ROOT" archive 2a4b4d2 examples/kernel | tar -x
    build_kernel examples/kernel examples/kernel/kernel.c "$ROOT/build/libbareperf.a"
    kernel qemu-vpmu "$(cpu_of skylake)" kernel.elf
}

# figure NAME: what tests/programs/draining.c printed for it.
figure() {
    awk -v name="$1" '$1 == name { print $2 }' log
}

@test "a buffer is drained while NMIs fill it, and thinned if the drain falls behind" {
    x86_64-linux-gnu-objcopy --globalize-symbol=session_drain "$ROOT/build/libbareperf.a" library.a
    build_kernel "$ROOT/examples/kernel" -I"$ROOT" "$PROGRAMS/draining.c" library.a
    for model in skylake zen3; do
        "$ROOT/examples/kernel/run.sh" qemu-vpmu "$(cpu_of $model)" log kernel.elf
        cat log
        holds "$(figure nmis_in_drain) > 10000 && $(figure wrong) == 0"
        holds "$(figure fast_samples) >= 19900 && $(figure fast_drained) == $(figure fast_samples)"
        holds "$(figure slow_drained) < $(figure slow_samples)"
        near "$(figure fast_weight)" "$(figure fast_count)" 20000
        near "$(figure slow_weight)" "$(figure slow_count)" 100000
    done
}

# plant FILE FUNCTION: overwrites the function's first instruction with PXOR XMM0, XMM0.
plant() {
    local offset
    offset=$(x86_64-linux-gnu-objdump -F --disassemble="$2" "$1" | sed -n "s/.*<$2> (File Offset: \(.*\)):/\1/p")
    printf '\x66\x0f\xef\xc0' | dd of="$1" bs=1 seek=$((offset)) conv=notrunc status=none
}

@test "the check of the NMI path finds a vector instruction in what a handler calls, and only there" {
    mkdir obj
    cp "$ROOT/build/libbareperf.a" .
    cp "$ROOT"/build/obj/bareperf{,-dxe}.so obj
    plant obj/bareperf.so bp_create
    "$ROOT/scripts/check-nmi-path.sh" .

    plant obj/bareperf.so uart_read
    plant obj/bareperf-dxe.so timer_expired
    run -1 --separate-stderr "$ROOT/scripts/check-nmi-path.sh" .
    [[ $stderr == *'bareperf.efi: '*' > uart_read: pxor'*'bareperf-dxe.efi: '*' > timer_expired: pxor'* ]]
}
