#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets $stderr
load helpers

# With these, every call reaches the C library.
FLAGS=(-D_GNU_SOURCE -fno-builtin)

@test "the C library's functions take at most three times glibc's instructions, but for those listed" {
    seq 100000 120000 | bareperf stat -e instructions --cflags "${FLAGS[*]}" "$PROGRAMS/costs.c" 2>costs >/dev/null
    awk 'NR == FNR { if (!/^#/) { glibc[$1] = $2; factor[$1] = $3 ? $3 : 3; expected++ } next }
        $1 == "cost" { seen++ }
        $1 == "cost" && ($3 == 0 || $3 > factor[$2] * glibc[$2]) { print $2, $3, "against", glibc[$2]; failed = 1 }
        END { exit failed || seen != expected }' "$PROGRAMS/costs.txt" costs
}

@test "the functions that replace newlib's give glibc's results" {
    [ "$(uname -m)" = x86_64 ] || skip "long double differs on this host"
    gcc -O2 "${FLAGS[@]}" "$PROGRAMS/overrides.c" -lm -o native
    ./native >expected
    bareperf stat -e instructions --cflags "${FLAGS[*]}" "$PROGRAMS/overrides.c" >actual
    diff expected actual
}

@test "no store of a program bypasses the cache, and memcpy keeps its caller" {
    cat >copies.c <<'END'
#include <string.h>
static char to[4096], from[4096];
__attribute__((noipa)) static int copies(size_t size) { memset(from, 0, size); memcpy(to, from, size); return to[9]; }
int main(void) { int sum = 0; for (int i = 0; i < 2000; i++) sum += copies(4096); return sum; }
END
    "$ROOT/build/sdk/cc" copies.c -o copies
    "${CROSS:-x86_64-linux-gnu-}objdump" -d copies "$ROOT/build/obj/bareperf.so" >code
    grep -q '<memset>:' code
    run -1 grep movnt code
    bareperf record -g -e instructions -c 5003 copies
    folded | grep 'main;copies;memcpy '
    folded | grep 'main;copies;memset '
}

@test "a program may define a function of the C library" {
    echo 'unsigned long strlen(const char *s) { return 7; } int main(int n, char **v) { return strlen(*v) != 7; }' >own.c
    bareperf stat --cflags -fno-builtin own.c
}

@test "main may be in an archive, and a program may be linked already" {
    echo 'int puts(const char *); int main(int n, char **v) { return puts(v[n - 1]) < 0; }' >last.c
    "${CROSS:-x86_64-linux-gnu-}gcc" -fPIE -c last.c
    ar rcs last.a last.o
    run -0 --separate-stderr bareperf stat last.a word
    [ "$output" = word ]

    "$ROOT/build/sdk/cc" last.c -o linked
    "$ROOT/build/sdk/cc" -s last.c -o stripped.o
    for program in linked stripped.o; do
        run -0 --separate-stderr bareperf stat $program other.c
        [ "$output" = other.c ]
    done
    bareperf image -o stick.img stat linked
    run -2 --separate-stderr bareperf record -o linked linked
    run -2 --separate-stderr bareperf stat --cflags -O0 linked
    says 'already linked'
}

write_prompt() {
    cat >prompt.c <<'END'
#include <stdio.h>
int main(void) { char name[80]; printf("name? "); return !fgets(name, sizeof name, stdin) || fputs(name, stdout) < 0; }
END
}

@test "a prompt shows before the program waits for its answer" {
    write_prompt
    mkfifo answers prompts
    bareperf stat prompt.c <>answers >prompts &
    helpers+=($!)
    {
        IFS= read -r -t 60 -N 6 prompt
        [ "$prompt" = 'name? ' ]
        echo Ada >answers
        [ "$(cat)" = Ada ]
    } <prompts
}

@test "what stdio has read ahead is left for the next reader" {
    write_prompt
    seq 100000 >input
    { bareperf stat prompt.c && cat; } <input >from-file
    seq 100000 | { bareperf stat prompt.c && cat; } >from-pipe
    { printf 'name? ' && cat input; } >expected
    cmp expected from-file
    cmp expected from-pipe
}
