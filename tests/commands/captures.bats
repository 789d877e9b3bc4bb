#!/usr/bin/env bats
# No run is taken for another, and nothing is lost or leaked.
# shellcheck disable=SC2154 # bats sets $stderr
load helpers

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
    echo 'long write(int, const void *, long); int main(void) { for (int i = 0; i < 50000; i++) write(1, "a line of text\n", 15); }' >spew.c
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
    run --separate-stderr bareperf diff slow fast --fail-above 25%
    [ "$status" = 0 ]
    says 'No difference is beyond the noise'

    bareperf record -e instructions -c 100000 -o old two.c 7000 3000 2>/dev/null
    bareperf record -e instructions -c 100000 -o new two.c 7700 2300 2>/dev/null
    run --separate-stderr bareperf diff old new --fail-above 5%
    [ "$status" != 0 ]
    says 'could not tell'
}

@test "diff finds nothing between equal boots, and refuses what it cannot compare" {
    bareperf boot -o one >/dev/null 2>&1
    bareperf boot -o two >/dev/null 2>&1
    run -0 --separate-stderr bareperf diff one two --fail-above 5%
    says 'No difference is beyond the noise'
    run -1 grep -E ' 0\.000 ' <<<"$output"
    run bareperf boot --limit 0.2 -o short
    run -2 bareperf diff one short

    for log in old new; do
        "$ROOT/examples/kernel/run.sh" qemu-vpmu Skylake-Client,check=off,pmu=on $log
    done
    run -2 --separate-stderr bareperf diff old new --symbols "$ROOT/build/kernel.elf"
    says 'give it --old-symbols'
}
