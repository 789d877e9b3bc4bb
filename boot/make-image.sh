#!/usr/bin/env bash
# Usage: make-image.sh FORMAT ELF IMAGE. FORMAT is objcopy's, such as efi-app-x86_64.
set -euo pipefail

"${CROSS:-x86_64-linux-gnu-}objcopy" -j .text -j .reloc -j .data -j .dynamic -j .rela -j .dynsym --strip-all -O "$1" "$2" "$3"

# No section is both writable and executable, and NX_COMPAT in DllCharacteristics says so. objcopy cannot set it.
header=$(od -An -tu4 -j60 -N4 "$3")
printf '\x00\x01' | dd of="$3" bs=1 seek=$((header + 94)) conv=notrunc status=none

# A stick calls it BOOTX64.EFI, so the boot driver knows it by its name in the DOS header's reserved words.
[[ ${3##*/} != bareperf.efi ]] || printf bareperf.efi | dd of="$3" bs=1 seek=40 conv=notrunc status=none
