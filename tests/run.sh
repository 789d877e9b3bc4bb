#!/usr/bin/env bash
# Runs bats files or folders on every core, and sums up.
set -euo pipefail

bats --tap --print-output-on-failure --jobs "$(nproc)" "$@" | awk '
    { print; fflush() }
    /^ok .* # skip/ { skipped++; next }
    /^ok / { passed++ }
    /^not ok / { failed++ }
    END {
        printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
        exit failed || !passed
    }'
