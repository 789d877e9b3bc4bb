#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets $stderr
load helpers

# start NAME ARGUMENT...: a record of that mishap, once the program is running. Sets $host and $qemu.
start() {
    bareperf record -e instructions -c 1M "${@:2}" "$PROGRAMS/mishaps.c" "$1" >out 2>errors &
    host=$!
    until grep -q before out; do
        kill -0 $host
        sleep 0.1
    done
    qemu=$(pgrep -P $host)
}

nothing_is_left() {
    for _ in {1..50}; do
        [[ $(ps -o stat= -p "$qemu") == [^Z]* ]] || break
        sleep 0.1
    done
    [[ $(ps -o stat= -p "$qemu") != [^Z]* ]]
    [ -z "$(ls -A tmp)" ]
    [ -z "$(find . -name '*.part')" ]
}

@test "Ctrl-C stops a busy, a halted and a chattering program, and spares the earlier capture" {
    echo earlier >bareperf.log
    for mishap in endless halted chatter; do
        rm -f out
        start $mishap
        kill -INT $host
        status=0
        wait $host || status=$?
        [ $status = 130 ]
        grep 'mishaps was stopped in' errors
        grep 'interrupted' errors
        nothing_is_left
    done
    [ "$(cat bareperf.log)" = earlier ]
    [ ! -e bareperf.log.old ]
    bareperf report -i bareperf.log.failed | grep 'the program was stopped'
}

@test "even SIGKILL leaves no QEMU" {
    start endless
    kill -KILL $host
    nothing_is_left
}

@test "a compile error, threads and a missing file each get a clear message" {
    echo earlier >bareperf.log
    echo 'int main(void) { return missing; }' >broken.c
    run -2 --separate-stderr bareperf record broken.c
    says 'broken.c:1:'
    says 'broken did not build'
    printf '#include <pthread.h>\nint main(void) {}\n' >threads.c
    run -2 --separate-stderr bareperf record threads.c
    says 'there are no threads'
    echo 'int socket(int, int, int); int main(void) { return socket(0, 0, 0); }' >network.c
    run -2 --separate-stderr bareperf stat network.c
    says 'no threads, processes, files, sockets'
    run -2 --separate-stderr bareperf stat absent.c
    says 'cannot read absent.c'
    run -2 --separate-stderr bareperf stat /etc/passwd
    says 'is neither a source'
    [ "$(cat bareperf.log)" = earlier ]
    [ -z "$(ls -A tmp)" ]
}

@test "an input is never overwritten, and a bad output is found before the run" {
    cp "$PROGRAMS/steady.c" "$ROOT/tests/captures/version-1.log" .
    ln -s steady.c link
    run -2 --separate-stderr bareperf record -o link steady.c 1
    says 'it is an input'
    run -2 --separate-stderr bareperf export --format folded -i version-1.log -o ./version-1.log
    says 'it is an input'
    run -2 --separate-stderr bareperf record -o absent/capture steady.c 1
    says 'cannot write absent/capture'
    cmp steady.c "$PROGRAMS/steady.c"
}

@test "several sources, an object, --cflags and awkward names" {
    mkdir 'a dir,x'
    echo 'int part(void) { return ANSWER; }' >'a dir,x/part.c'
    echo 'int two(void) { return 2; }' | x86_64-linux-gnu-gcc -xc -c -o two.o -
    printf '\357\273\277#include <stdio.h>\r\nint part(void), two(void);\r\nint main(void) { printf("%%d", part() + two()); }\r\n' >main.c
    run -0 --separate-stderr bareperf stat --cflags '-DANSWER=40 -O0' main.c 'a dir,x/part.c' two.o
    [ "$output" = 42 ]
}

@test "auto says what it chose, and never hands out the model's events" {
    run -0 --separate-stderr bareperf stat --target auto --model zen4 --cpu-flags "$METERED" demo 100
    says 'using vpmu'
    says instructions
    [[ $stderr != *modelled* && $stderr != *cycles* ]]
    run -2 --separate-stderr bareperf record --target auto --model skylake -e cycles demo
    says '--target vpmu'
}

@test "auto finds a target that works, whatever /dev/kvm is here" {
    run -0 --separate-stderr env -u BAREPERF_TARGET bareperf record demo 5000
    says 'bareperf: using '
    says collatz_steps
}

@test "without qemu-vpmu the other targets still work" {
    mkdir alone
    cp "$ROOT"/build/bareperf{,.efi} alone
    run -1 --separate-stderr alone/bareperf info --target vpmu
    says 'qemu-vpmu is not built'
    run -0 --separate-stderr alone/bareperf info --target auto
    says 'hypervisor:'
}

@test "bad usage is status 2, and every command has help" {
    for command in info list encode verify bench serve stat record boot report annotate export diff; do
        run -0 bareperf $command --help
        [[ $output == "usage: bareperf $command"* ]]
        run -2 bareperf $command --nonsense
    done
    run -2 --separate-stderr bareperf record -c 0 demo
    says '--count takes a whole number from 1'
    run -2 --separate-stderr bareperf info --model goldmont
    says 'is not emulated'
}

@test "encode and list work from a model alone, and on the target from its own tables" {
    expected='config=0x1b7 config1=0x10081 usr=1 os=1'
    [ "$(bareperf encode --model sandybridge LLC-loads)" = "$expected" ]
    [ "$(bareperf encode --model GenuineIntel-6-97 cpu_atom/event=0x3c/k)" = 'config=0x3c config1=0x0 usr=0 os=1' ]
    [ "$(bareperf encode MEM_INST_RETIRED.ALL_LOADS:u)" = 'config=0x81d0 config1=0x0 usr=1 os=0' ]
    [ "$(bareperf list 'l1d.replace*')" = "$(bareperf list --model skylake 'l1d.replace*')" ]
}

@test "--events brings a newer table to the target" {
    mkdir -p tables/mine
    printf 'Family-model,Version,Filename,EventType\nGenuineIntel-6-5E,v1,mine,core\n' >tables/mapfile.csv
    echo '[{"EventName": "MY.JUMPS", "EventCode": "0xC4", "UMask": "0", "BriefDescription": "Branches"}]' >tables/mine/a.json
    run -0 --separate-stderr bareperf stat --events tables -x, -e my.jumps "$PROGRAMS/loop.S" 1
    [ "$(column my.jumps 1)" = 1000001 ]
}

@test "info --cpuid and encode agree with the shared data" {
    [ -d "$SHARED" ] || skip "there is no ../shared/data"
    while IFS=$'\t' read -r name _ _ _ _ _ width _ _ events kind _ general fixed; do
        awk -F'\t' -v name="$name" 'BEGIN { print "CPU 0:" }
            $1 == name { printf "   %s 0x%02x: eax=%s ebx=%s ecx=%s edx=%s\n", $2, $3, $4, $5, $6, $7 }' "$SHARED/cpuid/leaves.tsv" >dump
        bareperf info --cpuid dump --json >>decoded
        echo "$kind $((general)) $((fixed)) $width $((events))" >>expected
    done < <(tail -n +2 "$SHARED/cpuid/expected.tsv")
    jq -r '"\(.pmu_kind) \(.gp_mask) \(.fixed_mask) \(.gp_width) \(.arch_events)"' decoded | diff expected -

    while IFS=$'\t' read -r model event config config1 usr os; do
        if [ "$config" = error ]; then
            run -2 bareperf encode --model "$model" "$event"
        else
            [[ $(bareperf encode --model "$model" "$event") == "config=$config config1=$config1 usr=$usr os=$os"* ]]
        fi
    done < <(tail -q -n +2 "$SHARED"/events/*.tsv)
}
