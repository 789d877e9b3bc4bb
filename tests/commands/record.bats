#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets $stderr
load helpers

@test "a 70/30 loop exactly one period long, with interrupts off or on, for five seeds" {
    for seed in 1 2 3 4 5; do
        interrupts=$( ((seed % 2)) && echo cli || echo sti)
        run -0 --separate-stderr bareperf record -e instructions -c 10000 --seed $seed "$PROGRAMS/split.c" 10000 40000 "$interrupts"
        near "$(taken instructions)" 40000 400
        near "$(share seventy)" 70 1
        near "$(share thirty)" 30 1
        share seventy >>shares
    done
    [ "$(sort -u shares | wc -l)" = 5 ]
}

@test "the weights add up to the count, even with few samples, and a run repeats exactly" {
    run -0 --separate-stderr bareperf record -e instructions -c 100000 "$PROGRAMS/split.c" 100000 200
    near "$(weight)" 20000000 200000
    bareperf record -e instructions -c 100000 "$PROGRAMS/split.c" 100000 200 2>/dev/null
    cmp <(everything_in bareperf.log) <(everything_in bareperf.log.old)
}

@test "two events sampled together each get their own number of samples" {
    for model in skylake ivybridge zen3; do
        run -0 --separate-stderr bareperf record --model $model -e 'instructions,cpu/branches,period=20000,name=jumps/' \
            -c 100000 --cpu-flags "$METERED" "$PROGRAMS/split.c" 100000 2000
        near "$(taken instructions)" 2000 40
        near "$(taken jumps)" 5000 75
        near "$(share seventy -e jumps)" 70 2.5
        says ' 0 foreign NMIs'
        holds "$(per_nmi nmi_instructions) <= 450"
    done
}

@test "a sample with 16 frames costs at most 230 instructions, under both APIC modes" {
    for mode in :x2APIC x2apic=off,:xAPIC; do
        run -0 --separate-stderr bareperf record -g -e instructions -c 100003 --cpu-flags "${mode%:*}$METERED" \
            "$PROGRAMS/deep.c" 16 50000000
        says ", ${mode#*:}"
        says 'spin < descend x15 < main'
        near "$(meter nmis)" 1000 40
        holds "$(per_nmi nmi_instructions) <= 230 && $(per_nmi nmi_accesses) <= 4"
    done
}

@test "a leaf with no frame keeps its caller, and a stack past the limit its innermost frames" {
    bareperf record -g -e instructions demo 20000 >/dev/null 2>&1
    [ "$(folded | grep collatz_steps | cut -d' ' -f1)" = 'main;longest_collatz;collatz_steps' ]
    run -0 --separate-stderr bareperf record -g -e instructions "$PROGRAMS/deep.c" 1000 5000000
    says 'spin < descend x127'
    # The walk takes two frames a round, and this depth ends it in the other half from 16.
    run -0 --separate-stderr bareperf record -g -e instructions,branches "$PROGRAMS/deep.c" 17 5000000
    says 'spin < descend x16 < main'
}

@test "a frequency gives that many samples a second, whatever the event's rate" {
    run -0 --separate-stderr bareperf record -F 1000 -e branches,L1-dcache-stores "$PROGRAMS/steady.c" 3000000
    seconds=$(awk '/seconds of emulated/ { print $1 }' <<<"$stderr")
    near "$(taken branches)" "$seconds * 1000" "$seconds * 80"
    near "$(taken L1-dcache-stores)" "$seconds * 1000" "$seconds * 80"
}

@test "a period too short to make progress is throttled, and the profile stays right" {
    for model in skylake zen3; do
        run -0 --separate-stderr bareperf record --model $model --cpu-flags "$METERED" -e instructions -c 1 \
            "$PROGRAMS/split.c" 10000 1000
        says 'Throttled: with a period of 1'
        holds "$(taken instructions) > 5000"
        near "$(share seventy)" 70 3
    done
}

@test "a small ring is thinned fairly too" {
    run -0 --separate-stderr bareperf record --ring 128K -g -e instructions -c 2000 "$PROGRAMS/phases.c" 20000000
    says 'Thinned to'
    near "$(share early)" 33.33 1
    near "$(share late)" 33.33 1
}

@test "foreign NMIs are counted and survived" {
    run -0 --separate-stderr bareperf record -e instructions -c 30000 "$PROGRAMS/mishaps.c" foreign_nmis
    says '100 foreign NMIs'
    near "$(taken instructions)" 334 20
}

@test "garbage in the frame pointer gives a correct profile" {
    run -0 --separate-stderr bareperf record -g -e instructions -c 10000 "$PROGRAMS/mishaps.c" garbage_frames
    says after
    holds "$(share garbage_frames) > 99"
}

@test "stock QEMU samples by timer, with interrupts off, and says why" {
    run -0 --separate-stderr bareperf record --target tcg -g -e instructions -c 100000 "$PROGRAMS/split.c" 100000 15000 cli
    says 'sampling cpu-clock from a timer instead'
    says 'stock QEMU emulates no PMU'
    # Real time on a shared host, so only roughly.
    near "$(share seventy)" 70 10
}

@test "the timer's profile is fair, by the HPET and by the PIT" {
    for timer in HPET PIT; do
        machine=()
        [ $timer = HPET ] || machine=(--qemu-arg -M --qemu-arg hpet=off)
        run -0 --separate-stderr bareperf record --cpu-flags pmu=off "${machine[@]}" -c 160000 \
            "$PROGRAMS/split.c" 5000 40000 cli
        says "$timer, by NMI"
        near "$(taken cpu-clock)" 40000 2000
        near "$(share seventy)" 70 1
        says ' 0 foreign NMIs'
    done
}

@test "a program from Debian prints what it does on Linux, with callgrind's shares" {
    [ "$(uname -m)" = x86_64 ] || skip "callgrind must run the same x86-64 code"
    # From the package itself, as a container may install no documentation.
    source=$REAL_CACHE/bareperf/zlib-examples/usr/share/doc/zlib1g-dev/examples/enough.c
    if [ ! -f "$source" ]; then
        apt-get download zlib1g-dev
        dpkg -x zlib1g-dev*.deb "$REAL_CACHE/bareperf/zlib-examples"
    fi
    flags='-fno-inline-functions-called-once'
    gcc -O2 -g -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fno-stack-protector -fcf-protection=none $flags "$source" -o enough
    valgrind -q --tool=callgrind --separate-recs=1 --callgrind-out-file=calls ./enough 120 8 13 >expected
    bareperf record -g -e instructions --cflags $flags "$source" 120 8 13 >actual 2>/dev/null
    cmp expected actual

    callgrind_annotate --threshold=100 --auto=no calls |
        sed -n 's/^ *\([0-9,]*\) .*enough\.c:\([^ ]*\) .*/\2 \1/p' | tr -d , >theirs
    folded | sed 's/.*;//' >ours
    awk 'NR == FNR { theirs[$1] += $2; their_sum += $2; next }
        $1 in theirs { ours[$1] += $2; our_sum += $2 }
        END {
            for (name in theirs) {
                gap = 100 * (theirs[name] / their_sum - ours[name] / our_sum)
                printf "%s %.2f %.2f\n", name, 100 * theirs[name] / their_sum, gap
                if (gap > 2 || gap < -2) exit 1
                large += theirs[name] > their_sum / 20
            }
            exit large < 2
        }' theirs ours
}

@test "lines that are packed with the shortest frames are all read" {
    awk 'BEGIN {
        for (i = 0; i < 1000; i++) printf "__attribute__((noinline)) void f%d(void) { for (volatile int i = 0; i < 4999; i++); }\n", i
        print "int main(void) {"
        for (i = 0; i < 1000; i++) printf "f%d();\n", i
        print "}" }' >many.c
    run -0 --separate-stderr bareperf record -g -e instructions -c 1201 many.c
    [ "$(folded | grep -c '^main;f')" = 1000 ]
}

@test "a stack past the limit is marked, and a leaf in assembly keeps its caller" {
    bareperf record -g -e instructions "$PROGRAMS/deep.c" 126 5000000 2>/dev/null
    marked | grep -E '^main;(descend;){125}spin '
    bareperf record -g -e instructions "$PROGRAMS/deep.c" 130 5000000 2>/dev/null
    marked | grep -E '^\[truncated\];(descend;){127}spin '

    cat >leaf.S <<'END'
    .globl leaf
leaf:
    push %rbx
    sub $16, %rsp
    mov $3000000, %ebx
1:  dec %ebx
    jnz 1b
    add $16, %rsp
    pop %rbx
    ret
END
    echo 'void leaf(void); __attribute__((noipa)) int caller(void) { leaf(); return 1; } int main(void) { return caller() - 1; }' >main.c
    bareperf record -g -e instructions main.c leaf.S 2>/dev/null
    [ "$(marked | head -1 | cut -d' ' -f1)" = 'main;caller;leaf' ]
}

@test "a modelled event is marked in the report and in every export" {
    run -0 --separate-stderr bareperf record -g -e cycles demo 2000
    says 'Profile of cycles (modelled)'
    marked | grep '^\[modelled\];main'
    bareperf export --format trace -o - | grep -q modelled
    bareperf export --format perf
    grep -aq modelled perf.data
    bareperf report --html page.html
    grep -q modelled page.html
}

@test "a function that realigns its stack is never given its caller's caller" {
    cat >aligned.c <<'END'
#include <string.h>
volatile int sink;
__attribute__((noipa)) int aligned(int n) { _Alignas(64) volatile char q[64]; char p[n]; memset(p, 1, n); q[0] = 1; return p[sink & 1] + q[0]; }
__attribute__((noipa)) void caller(void) { for (int i = 0; i < 50000; i++) sink = aligned(20 + i % 99); }
int main(void) { caller(); }
END
    bareperf record -g -c 2000 -e instructions aligned.c 2>/dev/null
    marked >stacks
    grep '^main;caller;aligned;memset ' stacks
    run -1 grep 'main;aligned' stacks
}
