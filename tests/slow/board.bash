# What the tests of odd boards share.
# shellcheck disable=SC2034,SC2154 # helpers.bash sets $ROOT, and the tests use the variables

BOARD=$PROGRAMS/board.c
NO_TIMERS=(-M 'hpet=off,pit=off')

# plant SYMBOL BYTES: makes planted.efi, or changes it further. It is bareperf.efi with those bytes at that symbol.
plant() {
    local address kind start offset section=.text
    [[ -e planted.efi ]] || cp "$ROOT/build/bareperf.efi" planted.efi
    read -r address kind _ < <(nm "$ROOT/build/obj/bareperf.so" | grep -w "$1$")
    [[ $kind == [tT] ]] || section=.data
    read -r start offset < <(objdump -h planted.efi | awk -v name=$section '$2 == name { print $4, $6 }')
    printf '%b' "$2" | dd of=planted.efi bs=1 seek=$((0x$address - 0x$start + 0x$offset)) conv=notrunc status=none
}
HANG='\xfa\xeb\xfe'
FAULT='\x0f\x0b'

# quirk NAME: sets $QUIRK to the options for tests/uefi/board.c, which then reports to ./quirk.
quirk() {
    driver_rom board 0 "-D$1" -mno-stack-arg-probe >/dev/null
    QUIRK=(-device 'pci-testdev,romfile=board.rom' -debugcon file:quirk)
}

# Sets $U_BOOT to Debian's build for QEMU's `pc`.
fetch_u_boot() {
    open_archive
    U_BOOT=$CACHE/u-boot/u-boot.rom
    debian_cached u-boot "fetching Debian's U-Boot" download_u_boot
}

download_u_boot() {
    debian_open && apt-get "${APT[@]}" download u-boot-qemu && dpkg-deb -x u-boot-qemu_*.deb tree &&
        cp tree/usr/lib/u-boot/qemu-x86_64/u-boot.rom kept
}

# start_u_boot MODEL QEMU_OPTION...: from stick.img, for the rest of the test. It cannot power off.
start_u_boot() {
    "$QEMU" "$1" -M pc -bios "$U_BOOT" -drive file=stick.img,format=raw,if=virtio "${@:2}" </dev/null 3>&- &
    helpers+=($!)
}

monitor() {
    echo "$*" | socat - UNIX-CONNECT:monitor >/dev/null
}
