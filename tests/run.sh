#!/usr/bin/env bash
# Runs bats files or folders on every core, and sums up.
set -euo pipefail

results=$(mktemp)
trap 'rm -f "$results"' EXIT
status=0
export BATS_TEST_TIMEOUT=${BATS_TEST_TIMEOUT:-400}
bats --tap --print-output-on-failure --jobs "$(nproc)" "$@" | tee "$results" || status=$?
awk '
    /^ok .* # skip/ { skipped++; next }
    /^ok / { passed++ }
    /^not ok / { failed++ }
    END {
        printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
    }' "$results"
exit $status
