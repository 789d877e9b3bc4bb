#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets $stderr
load helpers

CAPTURE=$BATS_TEST_DIRNAME/../captures/version-1.log

@test "a capture of format version 1 still opens, whole" {
    bareperf export --format folded -i "$CAPTURE" | diff "${CAPTURE%.log}.folded" -
}

@test "the host's report is the one that the target printed, and lines need no flags" {
    bareperf record -g -n 5 -e instructions "$ROOT/examples/demo.c" 10000 2>errors >/dev/null
    bareperf report -n 5 | diff <(grep -v '^bareperf: ' errors) -
    line=$(grep -n 'n = n % 2' "$ROOT/examples/demo.c" | cut -d: -f1)
    bareperf report --sort image,symbol,line | grep -E "# +[0-9]+  demo  collatz_steps  demo.c:$line\$"

    run -2 --separate-stderr bareperf report --symbols "$ROOT/build/kernel.elf"
    says 'another build'
    rm -r cache
    run -2 --separate-stderr bareperf report --sort line
    says 'give --symbols'
}

@test "a log reads the same however it was saved" {
    bareperf report -i "$CAPTURE" >clean
    tr -d '\r' <"$CAPTURE" >unix
    sed 's/^/[12:00:01.123] /' "$CAPTURE" >stamped
    sed 's/@bp/\x1b[0m\xff\x1b[30;7&/; s/^\(.\{90\}\)/\1\x1b[K/' "$CAPTURE" >escapes
    iconv -f latin1 -t utf-16 "$CAPTURE" >utf16
    sed p "$CAPTURE" >doubled
    tr -d '\n' <"$CAPTURE" >returns
    for variant in unix stamped escapes utf16 doubled returns; do
        bareperf report -i $variant | diff clean -
    done
    bareperf report -i - <"$CAPTURE" | diff clean -
}

@test "damage and a cut are stated, with status 1" {
    awk '/@bp/ && ++n == 12 { sub(/A/, "B") } { print }' "$CAPTURE" >damaged
    run -1 --separate-stderr bareperf report -i damaged
    says 'INCOMPLETE: 1 of'
    awk '/@bp/ && ++n == 15 { exit } { print }' "$CAPTURE" >short
    run -1 --separate-stderr bareperf export --format folded -i short
    says 'ends before the run does'
}

@test "what is not a capture, or is of a later version, is said to be so" {
    run -2 --separate-stderr bareperf report -i "$PROGRAMS/loop.S"
    says 'is not a capture'
    sed 's/@bp1:/@bp99:/' "$CAPTURE" >later
    run -2 --separate-stderr bareperf report -i later
    says 'format version 99'
    run -2 --separate-stderr bareperf report
    says 'cannot read bareperf.log'
    run -2 --separate-stderr bareperf report -i "$CAPTURE" --sort colour
    says "cannot sort by 'colour'"
}
