#!/usr/bin/env bash
# Turns `nm -n -S` of the image, on standard input, into assembly for app/embedded.h's table of its functions.
set -euo pipefail

awk 'BEGIN {
    print ".section .symbols, \"aw\"\n.balign 8\n.globl own_symbols, own_symbol_count\nown_symbols:"
}
NF == 4 && $3 ~ /^[tTW]$/ {
    printf ".quad ImageBase + 0x%s, 0x%s, 1f\n.subsection 1\n1: .asciz \"%s\"\n.subsection 0\n", $1, $2, $4
    count++
}
END {
    printf "own_symbol_count: .quad %d\n.section .note.GNU-stack, \"\", @progbits\n", count
}'
