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
    same_as_linux --file="$library" /usr/bin/python3 -Bc 'import concurrent.futures as f, json, zlib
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
}

@test "a stick runs a threaded program, and keeps its profile and its files" {
    head -c 20000 "$TEXT" >input
    bareperf image -o stick.img record -g -e instructions --out out xz -T2 -0 --block-size=9k input
    boot "${VPMU[@]}" -smp 2 -m 512
    run -0 --separate-stderr bareperf report -i stick.img --out out --sort thread,image
    says 'thread-2  liblzma'
    xzcat out/input.xz | cmp - input
}
