#!/usr/bin/env bats
# Snapshots, and the bulk channel.
# shellcheck disable=SC2094,SC2154 # cmp only reads, and bats sets $stderr
load helpers

SNAPSHOTS=cache/bareperf/snapshots

# A run that boots writes a new file, and one that restores does not.
snapshots() {
    stat -c '%n %i' "$SNAPSHOTS"/*
}

# profile NAME [OPTION...]: with two CPUs, modelled events, a timer, output, and counters that the firmware runs.
profile() {
    bareperf record -g --memory 128M --smp 2 --cpu-flags vpmu-firmware=on -e cache-misses,instructions,cpu-clock \
        -o - "${@:2}" demo 3000 >"$1.log" 2>"$1.errors"
}

@test "a restored guest gives what a cold one does, and a damaged snapshot is replaced" {
    rm "$SNAPSHOTS"
    profile cold --cold
    grep -a '^@bp' cold.log >/dev/null
    [ ! -e "$SNAPSHOTS" ]

    profile one &
    profile two
    wait $!
    saved=$(snapshots)
    [ "$(wc -l <<<"$saved")" = 1 ]
    profile restored
    [ "$(snapshots)" = "$saved" ]

    printf damage | dd of="${saved% *}" bs=1 seek=3000000 conv=notrunc status=none
    profile mended
    [ "$(snapshots)" != "$saved" ]
    for name in one two restored mended; do
        cmp <(everything_in cold.log) <(everything_in $name.log)
        cmp cold.errors $name.errors
    done
}

@test "another firmware gets its own snapshot, and the least recently used files make room" {
    rm "$SNAPSHOTS"
    bareperf info >/dev/null
    truncate -s 512M "$SNAPSHOTS/old"
    touch -d '1 year ago' "$SNAPSHOTS/old"
    before=$(snapshots)

    export BAREPERF_FIRMWARE=$PWD/firmware.fd
    cp /usr/share/ovmf/OVMF.fd firmware.fd
    bareperf info >/dev/null
    [ "$(snapshots)" = "$before" ]

    # A byte of the variable store's free space.
    printf '\376' | dd of=firmware.fd bs=1 seek=50000 conv=notrunc status=none
    bareperf info >/dev/null
    snapshots | grep -vFx "$before"
    [ ! -e "$SNAPSHOTS/old" ]

    mkdir -p cache/bareperf/programs
    truncate -s 256M cache/bareperf/programs/old
    touch -d '1 year ago' cache/bareperf/programs/old
    bareperf record -e instructions "$PROGRAMS/loop.S" 1 2>/dev/null
    [ ! -e cache/bareperf/programs/old ]
    ls cache/bareperf/programs/*
}

@test "megabytes pass through a program unchanged, from a file and a pipe, and stay out of the capture" {
    head -c 9000001 /dev/urandom >input
    bareperf record -e instructions "$PROGRAMS/copy.c" 4000000 <input 2>/dev/null | cmp - input
    holds "$(wc -c <bareperf.log) < 100000"
    bareperf stat -e instructions "$PROGRAMS/copy.c" 0 < <(cat input) 2>/dev/null | cmp - input
    bareperf stat -e instructions,task-clock --smp 2 --cpu 1 --cpu-flags vpmu-firmware=on --memory 128M \
        "$PROGRAMS/copy.c" 1001 <input 2>/dev/null | cmp - input
}

@test "what a program does not read is left for the next reader" {
    seq 100000 >input
    head_and_rest() {
        bareperf stat -e instructions "$PROGRAMS/copy.c" 1000 70001 2>/dev/null >part
        [ "$(wc -c <part)" = 70001 ]
        cat part - | cmp - input
    }
    head_and_rest <input
    head_and_rest < <(cat input)
}

@test "a slow reader of the output changes no count or time" {
    head -c 5000000 /dev/zero >input
    copy() {
        bareperf record -e instructions -c 5000 -o "$1" "$PROGRAMS/copy.c" 100 <input 2>/dev/null
    }
    copy quick.log >/dev/null
    copy slow.log | { sleep 1 && cat >/dev/null; }
    cmp <(everything_in quick.log) <(everything_in slow.log)
}

@test "a program that waits for input is stopped at the timeout, with its counts" {
    mkfifo silent
    exec {silent}<>silent
    run -1 --separate-stderr bareperf stat --timeout 4 -e instructions "$PROGRAMS/copy.c" 1 <&$silent
    says 'was stopped in its input or output'
    says instructions
}

@test "a served guest outlives a host that dies while its program waits for input or for room" {
    serve
    mkfifo input output
    exec {input}<>input {output}<>output
    echo started >&$input
    bareperf stat "$PROGRAMS/copy.c" 100 <&$input >&$output &
    read -r _ <&$output
    kill -KILL $!
    [ "$(bareperf bench -asm nop -e instructions 2>/dev/null)" = 'instructions: 1.00' ]

    bareperf stat "$PROGRAMS/copy.c" 4000000 </dev/zero >&$output &
    head -c 1 <&$output >/dev/null
    kill -KILL $!
    [ "$(bareperf bench -asm nop -e instructions 2>/dev/null)" = 'instructions: 1.00' ]
}

@test "a restored guest on the host's clock has today's date" {
    echo '#include <stdio.h>
          #include <time.h>
          int main(void) { printf("%ld", time(NULL)); }' >date.c
    bareperf info --target tcg >/dev/null
    sleep 3
    before=$(date +%s)
    now=$(bareperf stat --target tcg -e task-clock date.c 2>/dev/null)
    holds "$now >= $before - 1 && $now <= $(date +%s)"
}
