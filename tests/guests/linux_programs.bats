#!/usr/bin/env bats
# The same programs under real Linux and under bareperf, on the same emulated processor.
# shellcheck disable=SC2031,SC2153,SC2154 # helpers.bash sets $ROOT, and the subshell keeps its own variables
load ../commands/helpers
load ../commands/linux

@test "gzip, zstd and sqlite3 count within 0.1% of perf stat's instructions:u" {
    local work=$PWD command commands=() i=0
    cat "$ROOT"/sampler/*.c >text
    echo 'create table t(a); insert into t select value * 7919 % 10007 from generate_series(1, 20000);
        select count(distinct a) from t;' >query
    commands=("/usr/bin/gzip -9 -c $work/text" "/usr/bin/zstd -19 -c $work/text" "/usr/bin/sqlite3 -init $work/query :memory: .quit")
    (
        cd "$ROOT"
        export XDG_CACHE_HOME=$REAL_CACHE
        # shellcheck source=tests/benchmark/linux_guest.sh
        . tests/benchmark/linux_guest.sh
        linux_prepare "$work" /usr/bin/{gzip,zstd,sqlite3} /etc/ld.so.cache "$work"/{text,query}
        for command in "${commands[@]}"; do
            echo "env -i /bin/perf stat -x, -e instructions:u $command 2>count | cat >/dev/null; cat count"
        done | linux_run "$work" "$work" skylake >"$work/linux"
    )
    mapfile -t theirs < <(awk -F, '$3 == "instructions:u" { print $1 }' linux)
    for command in "${commands[@]}"; do
        # shellcheck disable=SC2086 # several words
        ours=$(instructions $command)
        echo "${command%% *}: $ours here, and ${theirs[i]} on Linux"
        near "$ours" "${theirs[i]}" "${theirs[i]} / 1000"
        i=$((i + 1))
    done
}
