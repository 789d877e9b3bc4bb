#!/usr/bin/env bash
# Usage: option-rom.sh DRIVER.efi OUT.rom. Wraps an x64 boot-service driver in a PCI option ROM.
# UEFI 2.10, "PCI Option ROMs"; the PCI Firmware specification, "PCI Data Structure Format".
set -euo pipefail

"${CROSS-}as" -o "$2" <<END
rom:
    .short 0xAA55, (end - rom) / 512
    .long 0x0EF1
    .short 11, 0x8664, 0       # boot-service driver, x64, not compressed
    .org 0x16
    .short driver - rom, pci - rom
    .balign 4, 0
pci:
    .ascii "PCIR"
    .short 0x1B36, 0x0005      # QEMU's pci-testdev
    .short 0, 0x18
    .byte 0, 0, 0, 0
    .short (end - rom) / 512, 0
    .byte 3, 0x80              # EFI code, and the last image
    .balign 64, 0
driver:
    .incbin "$1"
    .balign 512, 0
end:
END
"${CROSS-}objcopy" -O binary -j .text "$2"
