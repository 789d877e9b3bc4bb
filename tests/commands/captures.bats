#!/usr/bin/env bats
# No run is taken for another, and nothing is lost or leaked.
# shellcheck disable=SC2154 # bats sets $stderr
load helpers
load boot

# Two runs that differ only in their samples' places, as one.log and two.log, with their reports.
two_runs() {
    cat >two.c <<'END'
#include <stdlib.h>
#define SPIN(name) __attribute__((noipa)) void name(long n) { __asm__ volatile("1: dec %0; jnz 1b" : "+r"(n)); }
SPIN(hot)
SPIN(cold)
int main(int count, char **words) { for (int i = 0; i < 1000; i++) { hot(atol(words[1])); cold(atol(words[2])); } }
END
    bareperf record -e instructions -c 5000 -o one.log two.c 7000 3000 2>/dev/null
    bareperf record -e instructions -c 5000 -o two.log two.c 3000 7000 2>/dev/null
    bareperf report -i one.log >one
    bareperf report -i two.log >two
}

@test "logs that are joined, cut, interleaved, wrapped or gzipped give each run whole" {
    two_runs
    { cat one.log && sed '0,/^@bp/{//d}' two.log; } | bareperf report -i - | cmp two -
    { head -c -4000 one.log && cat two.log; } >short
    bareperf report -i short | cmp two -
    run -1 --separate-stderr bareperf report -i short --run 1
    says INCOMPLETE

    paste -d '\n' one.log two.log >mixed
    bareperf report -i mixed --run 1 | cmp one -
    bareperf report -i mixed --run 2 | cmp two -
    fold -w 80 two.log | bareperf report -i - | cmp two -
    fold -w 132 mixed | gzip >mixed.gz
    bareperf report -i mixed.gz --run 1 | cmp one -
}

@test "the same run twice has two identities" {
    for name in one two; do
        bareperf record -e instructions -o $name demo 100 >/dev/null 2>&1
    done
    [ "$(grep -a -m1 -o '^@bp2:.\{8\}' one)" != "$(grep -a -m1 -o '^@bp2:.\{8\}' two)" ]
}

@test "no output replaces an input, or a capture without keeping it" {
    cp "$ROOT/tests/captures/version-2.log" c.log
    cp "$ROOT/build/demo.elf" symbols
    echo '#define ROUNDS 5' >rounds.h
    sha256sum c.log symbols rounds.h >sums
    run -2 sh -c 'bareperf report -i - --html c.log <c.log'
    run -2 bareperf report -i c.log --symbols symbols --html symbols
    run -2 bareperf export -i c.log --format folded -o ./c.log
    run -2 bareperf stat -o rounds.h demo 10
    sha256sum -c sums
    run bareperf stat -o c.log demo 10
    cmp "$ROOT/tests/captures/version-2.log" c.log || cmp "$ROOT/tests/captures/version-2.log" c.log.old
}

write_spew() {
    printf '%s\n' 'long write(int, const void *, long); int main(void) { for (int i = 0; i < 50000; i++) write(1, "a line of text\n", 15); }' >spew.c
}

@test "a closed pipe does not lose the capture" {
    write_spew
    bareperf record -e instructions spew.c 2>/dev/null | head -1
    bareperf report | grep 'samples taken'
}

@test "a host that is stopped for a while loses nothing" {
    serve
    write_spew
    line="cd '$XDG_CACHE_HOME/bareperf/served' && socat - UNIX-CONNECT:line"
    bareperf record --target "exec:$line" -e instructions spew.c >output 2>/dev/null &
    until [ -s output ]; do sleep 0.01; done
    kill -STOP $!
    sleep 2
    kill -CONT $!
    wait $!
    [ "$(wc -l <output)" = 50000 ]
    bareperf report | grep 'samples taken'
}

@test "a program's input and output are not in the capture" {
    serve
    line="exec:cd '$XDG_CACHE_HOME/bareperf/served' && socat - UNIX-CONNECT:line"
    for target in served "$line"; do
        [ "$(echo SECRETSECRET | bareperf record --target "$target" -e instructions "$PROGRAMS/copy.c" 100 2>/dev/null)" = SECRETSECRET ]
        bareperf report >/dev/null
        run -1 grep -a 'SECRET\|@bl' bareperf.log
        sed -n 's/^@bp2:\([^\r]*\).*/\1/p' bareperf.log | while read -r text; do base64 -d <<<"$text" 2>/dev/null || true; done >decoded
        grep -aq instructions decoded
        run -1 grep -a SECRET decoded
    done
}

@test "columns parse, whatever an event's name" {
    run -0 --separate-stderr bareperf stat -x, -e 'cpu/event=0xc4,umask=0/' "$PROGRAMS/loop.S" 1
    [[ $stderr == '1000001,,"cpu/event=0xc4,umask=0/",'* ]]
}

@test "diff allows for periods, and says when it cannot tell" {
    two_runs
    bareperf record -o slow two.c 7000 3000 2>/dev/null
    bareperf record -o fast -F 50000 two.c 7000 3000 2>/dev/null
    run -0 --separate-stderr bareperf diff slow fast --fail-above 5%
    says 'No difference is beyond the noise'

    bareperf record -o more two.c 7700 2300 2>/dev/null
    run -1 bareperf diff slow more --fail-above 5%

    bareperf record -e instructions -c 100000 -o old two.c 7000 3000 2>/dev/null
    bareperf record -e instructions -c 100000 -o new two.c 7700 2300 2>/dev/null
    run --separate-stderr bareperf diff old new --fail-above 5%
    says 'could not tell'
}

@test "diff gives every time a noise, and refuses what it cannot compare" {
    local boot=$ROOT/tests/captures/version-2-boot.log
    run -0 --separate-stderr bareperf diff "$boot" "$boot" --fail-above 5%
    says 'No difference is beyond the noise'
    awk '$1 ~ /^[0-9.]+$/ { rows++; silent += $4 == 0 } END { exit !rows || silent }' <<<"$output"
    efi calls efi_application
    bareperf boot -F 50 -o other calls.efi >/dev/null 2>&1
    run -2 --separate-stderr bareperf diff "$boot" other
    says 'one boot ends at ReadyToBoot, and the other at loader returned'

    for log in old new; do
        "$ROOT/examples/kernel/run.sh" qemu-vpmu Skylake-Client,check=off,pmu=on $log
    done
    run -2 --separate-stderr bareperf diff old new --symbols "$ROOT/build/kernel.elf"
    says 'give it --old-symbols'
}

@test "a last run that is cut anywhere, gzipped or not, does not let the one before pass for it" {
    two_runs
    { cat one.log && sed '/Profile of/q' two.log; } >cut.log
    run -1 bareperf report -i cut.log
    { gzip <one.log && gzip <two.log | head -c 60; } >cut.gz
    run -2 --separate-stderr bareperf report -i cut.gz
    says 'the last run of cut.gz is incomplete'
    { gzip <one.log && cat two.log; } | bareperf report -i - | cmp two -
    { cat one.log && gzip <two.log; } | bareperf report -i - | cmp two -

    iconv -t UTF-16 one.log >wide.log
    run -2 bareperf export --format folded -i two.log -o wide.log
    run -1 bareperf record -e instructions -o one.log "$PROGRAMS/mishaps.c" divide
    run -0 --separate-stderr bareperf report -i one.log
    says 'a later run failed'
}

@test "a capture on standard output has none of the program's, and timeout's two signals lose nothing" {
    bareperf record -e instructions -o - demo 100 >piped 2>errors
    grep primes errors
    run -1 grep 'primes below' piped
    bareperf record -e instructions "$PROGRAMS/mishaps.c" endless >out 2>/dev/null &
    until grep -q before out; do sleep 0.05; done
    kill -TERM $!
    sleep 0.002
    kill -HUP $!
    wait $! || true
    bareperf report | grep 'samples taken'
}
