#!/usr/bin/env bash
# Usage: run.sh [-f REGEX] SUITE... Runs cmocka programs, bats files and folders of them, and sums up. With -f, only
# the bats tests whose names match. Fails if a test fails, if one skips that may not, or if none passes.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=tests/may-skip.bash
source tests/may-skip.bash

export BATS_TEST_TIMEOUT=${BATS_TEST_TIMEOUT:-400} CMOCKA_MESSAGE_OUTPUT=TAP
filter=()
if [[ $1 == -f ]]; then
    filter=(--filter "$2")
    shift 2
fi

# Prints TAP.
run_file() {
    case $1 in
    *.bats) bats --tap --print-output-on-failure "${filter[@]}" "$1" ;;
    *) "$1" ;;
    esac
}

# judge FILE STATUS: turns its TAP into a verdict for each test, with all other output indented.
judge() {
    local line name failures=0 missing=0
    while IFS= read -r line; do
        if [[ $line =~ ^1\.\.([0-9]+)$ ]]; then
            missing=$((missing + BASH_REMATCH[1]))
            continue
        elif [[ ! $line =~ ^(not )?ok\ [0-9]+\ (- )?(.*) ]]; then
            [[ $line == '# ok - '* ]] || echo "     $line"
            continue
        fi
        name=${BASH_REMATCH[3]}
        missing=$((missing - 1))
        # bats writes "NAME # skip REASON", and cmocka "# SKIP NAME".
        if [[ $name == *' # skip'* || $name == '# SKIP '* ]]; then
            name="$1: ${name#'# SKIP '}"
            if may_skip "${name% # skip*}"; then
                echo "skip $name"
            else
                echo "FAIL $name: tests/may-skip.bash does not let it skip here"
            fi
        elif [[ $line == ok* ]]; then
            echo "pass $1: $name"
        else
            echo "FAIL $1: $name"
            failures=$((failures + 1))
        fi
    done
    # A crash, or a leak found at exit, is in no test's line.
    ((failures || ($2 == 0 && missing == 0))) || echo "FAIL $1: exit status $2, and $missing tests did not report"
}

report_file() {
    local log status=0 TIMEFORMAT="$1 took %1R s, with %1U s user and %1S s system"
    log=$(mktemp -p "$work")
    { time run_file "$1" || status=$?; } </dev/null >"$log" 2>&1
    judge "$1" $status <"$log" >"$log.judged"
    flock "$work" tee -a "$work/verdicts" <"$log.judged"
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
touch "$work/verdicts"

# Files run side by side, and a file's tests in turn: bats's own --jobs looks for a free core only once a second.
# There is one job more than cores, as some tests wait.
jobs=${TEST_JOBS:-$(($(nproc) + 1))}
for suite; do
    files=("$suite")
    [[ ! -d $suite ]] || files=("$suite"/*.bats)
    for file in "${files[@]}"; do
        (($(jobs -rp | wc -l) < jobs)) || wait -n
        # In a plain background job, everything would ignore Ctrl-C.
        (trap - INT QUIT && report_file "$file") &
    done
done
wait

awk '{ count[$1]++ } /^FAIL / { failures = failures $0 "\n" }
    END {
        printf "\n%s%d passed, %d failed, %d skipped\n", failures, count["pass"], count["FAIL"], count["skip"]
        exit count["FAIL"] || !count["pass"]
    }' <(grep -aE '^(pass|FAIL|skip) ' "$work/verdicts")
