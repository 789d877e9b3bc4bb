#!/usr/bin/env bash
# Usage: link.sh IA32|X64 MODULE.efi OBJECT... One of the objects is that of pei/header.S.
set -euo pipefail
tools=${CROSS-x86_64-linux-gnu-}
emulation=elf_x86_64
[[ $1 == X64 ]] || emulation=elf_i386
linked=$(mktemp)
trap 'rm -f "$linked"' EXIT

# Relaxing would turn addresses that are relative to the code into absolute ones.
"${tools}ld" -m $emulation -static --no-relax --gc-sections -z noexecstack -T "$(dirname "$0")/module.lds" "${@:3}" -o "$linked"
"${tools}objcopy" -O binary -j .header -j .text "$linked" "$2"
