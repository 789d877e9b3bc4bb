#!/usr/bin/env bats
# Debian's own programs, other languages, misbehaviour, and the other ways to a target.
# shellcheck disable=SC2154 # bats sets $stderr
load ../commands/helpers
load ../commands/linux
load ../commands/serial
load ../commands/stick

setup_file() {
    export DEEDS=$BATS_FILE_TMPDIR/deeds TEXT=$BATS_FILE_TMPDIR/text
    build_linux deeds "$DEEDS"
    cat "$ROOT"/sampler/*.c >"$TEXT"
}

@test "gzip, xz, zstd, sqlite3, lua and python print what they do on Linux" {
    same_as_linux gzip -c "$TEXT"
    same_as_linux xz -T2 --block-size=30k -c "$TEXT"
    same_as_linux zstd -19 -c "$TEXT"
    same_as_linux --out=kept sqlite3 new.db 'pragma journal_mode = wal; create table t(a);
        insert into t select value from generate_series(1, 9000); select sum(a) from t'
    [ "$(sqlite3 ours/kept/new.db 'select count(*) from t')" = 9000 ]
    same_as_linux lua5.4 -e "local n = 0; for line in io.lines('/dev/null') do n = 1 end; print(n, pcall(error, 2 ^ 0.5))"
    library=$(/usr/bin/python3 -c 'import os; print(os.path.dirname(os.__file__))')
    same_as_linux --file="$library" /usr/bin/python3 -Bc 'import asyncio, concurrent.futures as f, json, zlib
print(asyncio.run(asyncio.to_thread(abs, -3)))
print(json.dumps(list(f.ThreadPoolExecutor(3).map(lambda n: zlib.crc32(bytes(n)), range(9)))))'
}

@test "so do C++, Fortran with OpenMP, musl and static programs, on one CPU, on several, and truly at once" {
    g++ -O2 -pthread "$PROGRAMS/linux/languages.cpp" -o cpp
    gfortran -O2 -fopenmp -no-pie "$PROGRAMS/linux/languages.f90" -o fortran
    musl-gcc -O2 "$ROOT/examples/demo.c" -o musl
    musl-gcc -O2 -static "$ROOT/examples/demo.c" -o static-musl
    build_linux calls static -static 2>/dev/null
    for machine in --smp=1 --smp=4 '--smp=4 --target=tcg'; do
        read -ra options <<<"$machine"
        same_as_linux "${options[@]}" "$PWD/cpp" "$TEXT"
        same_as_linux "${options[@]}" "$PWD/fortran"
        same_as_linux "${options[@]}" "$PWD/static" waiting
    done
    same_as_linux "$PWD/musl"
    same_as_linux "$PWD/static-musl"
    # The executable lies over bareperf's own heap, also while it is sampled.
    bareperf record -g ./fortran >/dev/null 2>&1
    holds "$(reaching 'MAIN__._omp_fn') > 50"
}

@test "a count with two threads is the same in ten runs, on one CPU and on two" {
    for cpus in 1 2; do
        for _ in {1..10}; do instructions --smp $cpus xz -T2 --block-size=30k -0 -c "$TEXT"; done >counts
        [ "$(uniq -c counts | awk '{ print $1 }')" = 10 ]
    done
}

@test "shares are callgrind's, and stacks reach main" {
    gcc -O2 -g -fomit-frame-pointer "$ROOT/examples/demo.c" -o demo-linux -lm
    valgrind -q --tool=callgrind --callgrind-out-file=callgrind.out ./demo-linux >/dev/null
    bareperf record -g -e instructions -c 5000 ./demo-linux >/dev/null 2>&1
    for function in collatz_steps count_primes; do
        near "$(share $function)" "$(callgrind_annotate --auto=no callgrind.out |
            sed -n "s/.*( *\([0-9.]*\)%) .*:$function .*/\1/p")" 2
    done
    holds "$(reaching ';main[; ]') >= 99"
}

@test "memory that was never touched is taken back, and a program that uses it all is told" {
    run -0 --separate-stderr bareperf stat --memory 128M "$DEEDS" spinners 40
    run -1 --separate-stderr bareperf stat --memory 128M "$DEEDS" touch 200 1
    says 'ran out of memory'
    says 'thread 1 was in touch+'
    head -c 130M /dev/zero >large
    run -2 --separate-stderr bareperf stat --memory 128M cat large
    says 'must all be in the target'
}

@test "a fuzz of the calls harms nothing, and the next job is exact" {
    serve --memory 256M
    exact=$(instructions "$DEEDS" two_threads 1000)
    for seed in {1..12}; do
        run --separate-stderr bareperf stat --timeout 20 --out out "$DEEDS" fuzz "$seed" 30000
        says 'Performance counter stats'
        [[ $stderr != *bareperf.efi* ]]
        echo "$output" >>survivors
    done
    holds "$(grep -ac survived survivors) >= 6"
    [ "$(instructions "$DEEDS" two_threads 1000)" = "$exact" ]
    [ "$(instructions "$PROGRAMS/loop.S" 2)" = 4000007 ]
}

@test "a serial line carries files both ways, and libraries only once" {
    start_target "$PWD"
    helpers+=($!)
    bareperf stat --target "$(line)" --out out gzip -k "$TEXT" 2>/dev/null
    zcat "out/$TEXT.gz" | cmp - "$TEXT"
    holds "$(sent) > 500000"
    bareperf stat --target "$(line)" "$PROGRAMS/loop.S" 1 2>/dev/null
    [ "$(echo piped | bareperf record -g --target "$(line)" cat 2>/dev/null)" = piped ]
    holds "$(sent) < 50000"
    [ "$(echo piped | bareperf stat -r 2 --target "$(line)" cat 2>/dev/null)" = $'piped\npiped' ]
}

@test "a stick runs a threaded program, and keeps its profile and its files" {
    head -c 20000 "$TEXT" >input
    bareperf image -o stick.img record -g -e instructions --out out xz -T2 -0 --block-size=9k input
    boot "${VPMU[@]}" -smp 2 -m 512
    run -0 --separate-stderr bareperf report -i stick.img --out out --sort thread,image
    says 'thread-2  liblzma'
    xzcat out/input.xz | cmp - input
}

@test "passes and runs get the same reads, what is unused is left, and too much input is refused" {
    run -0 --separate-stderr bareperf stat --passes -e "$(printf 'branches,%.0s' {1..11})branches" cat <<<once
    holds "${#lines[@]} > 1"
    says "ran in ${#lines[@]} passes"
    run -0 --separate-stderr bareperf stat -r 3 dd bs=99 status=noxfer < <(for i in 1 2 3; do echo $i && sleep 0.5; done)
    [ "$(grep 'records in' <<<"$stderr" | uniq -c | awk '{ print $1 }')" = 3 ]
    echo abcdef >letters
    [ "$({ bareperf stat -r 2 "$PROGRAMS/copy.c" 1 2 2>/dev/null && cat; } <letters)" = ababcdef ]
    run -1 --separate-stderr bareperf stat -r 2 --memory 256M wc -c < <(head -c 20M /dev/zero)
    says 'every run must get the same standard input'
    [ -z "$output" ]
}

@test "RDRAND and RDSEED repeat and follow --seed, and captures still have their own identities" {
    first=$(bareperf stat "$DEEDS" draw 2>/dev/null)
    [ "$(bareperf stat -r 2 "$DEEDS" draw 2>/dev/null)" = "$first"$'\n'"$first" ]
    [ "$(bareperf stat --seed 1 "$DEEDS" draw 2>/dev/null | cat - <(echo "$first") | sort -u | wc -l)" = 4 ]
    for i in 1 2; do bareperf record -o $i.log "$DEEDS" draw &>/dev/null; done
    cat 1.log 2.log | bareperf report -i - --run 2 >/dev/null
}

@test "a file that was not read is replaced, one that was is not, and no result is lost" {
    seq 3 >numbers
    for order in -n -rn; do bareperf stat --out . sort $order -o sorted numbers 2>/dev/null; done
    [ "$(xargs <sorted)" = '3 2 1' ]
    run -1 bareperf stat --out . sort -rn -o numbers numbers
    # shellcheck disable=SC2094 # that is the point
    run -1 bareperf stat --out . sort -rn -o numbers <numbers
    [ "$(cat numbers numbers.new1 numbers.new2 | xargs)" = '1 2 3 3 2 1 3 2 1' ]
    bareperf stat --out fresh sort -o "$PWD/fresh/x" numbers 2>/dev/null
    cmp fresh/fresh/x numbers
}

@test "a pipe can be an argument, and bash does not take its input for a socket" {
    [ "$(bareperf stat -r 2 paste <(echo a) <(echo b) 2>/dev/null | xargs)" = 'a b a b' ]
    echo 'echo from bashrc' >.bashrc
    [ "$(bareperf stat --env HOME="$PWD" --file .bashrc bash -c 'echo hi' 2>/dev/null)" = hi ]
}

@test "hints put folders first, and tell what no option can give" {
    mkdir folder && touch single folder/file && cp "$DEEDS" tool
    # shellcheck disable=SC2016 # for the other shell
    run -0 --separate-stderr bareperf stat bash -c 'for x in single folder/file folder tool /proc/version; do [ -e $x ]; done; :'
    [ "$(grep -o 'add --file [^/].*' <<<"$stderr" | xargs)" = 'add --file folder add --file single' ]
    says '/proc/version, which Linux has and bareperf lacks'
    says "$PWD/tool, probably to run it"
}

@test "a crash's stack goes on past a bad call, with demangled names from a detached debug file" {
    run -1 --separate-stderr bareperf stat "$DEEDS" call 0
    [[ $stderr == *'was in 0x0, '*'called from call+'*'called from main+'* ]]
    g++ -O1 -x c++ - -o whole <<<'namespace n { __attribute__((noinline)) void f(volatile int *p) { *p = 1; } } int main() { n::f(0); }'
    objcopy --only-keep-debug whole stripped.debug
    objcopy --strip-all --add-gnu-debuglink=stripped.debug whole stripped
    for program in whole stripped; do
        run -1 --separate-stderr bareperf stat ./$program
        says "was in n::f(int volatile*)+0x0 ($program)"
        says 'called from main+'
    done
}

@test "a sanitizer's refused mapping is explained" {
    for sanitizer in address thread; do
        gcc -fsanitize=$sanitizer -x c - -o sanitized <<<'int main(void) { return 0; }'
        run -1 --separate-stderr bareperf stat ./sanitized
        says 'was refused a mapping fixed at'
    done
}

@test "Go's executables are unwound by frame pointers, and code with no name is shown by its file" {
    build_linux deeds framed -fno-omit-frame-pointer
    echo >info && objcopy --add-section .go.buildinfo=info framed go
    bareperf record -g -e instructions -c 5000 ./go stacks 1 2>/dev/null
    folded >chosen
    bareperf record --call-graph fp -e instructions -c 5000 ./go stacks 1 2>/dev/null
    folded | cmp - chosen
    bareperf record --call-graph dwarf -e instructions -c 5000 ./go stacks 1 2>/dev/null
    folded >unwound
    run -1 cmp unwound chosen
    grep '^ld-linux-x86-64.so.2+0x' unwound
    run -1 grep -E '(^|;)0x' unwound
}

@test "an interval in which the program slept counts 0" {
    run -0 --separate-stderr bareperf stat -I 50 -x, -e instructions sleep 0.3
    holds "$(grep -c '^[0-9.]*,0,,instructions,' <<<"$stderr") >= 4"
    [[ $stderr != *'not counted'* ]]
}
