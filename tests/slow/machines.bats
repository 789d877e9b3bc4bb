#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets $output
# `boot` on the user's own machine: disks, variables, end points and other firmware.
load ../commands/helpers
load ../commands/boot
load board

bootable() {
    efi stalls efi_application -DSTALL_MS=10
    mkdir -p EFI/BOOT
    cp stalls.efi EFI/BOOT/BOOTX64.EFI
    fat_image "$1" EFI
}

@test "a disk boots on each bus, after one that cannot, up to a line of its own" {
    bootable 'a,b.img'
    truncate -s 1M blank.img
    for bus in nvme:NVMe ahci:Sata usb:USB; do
        run -0 --separate-stderr bareperf boot -F 100 --disk blank.img --disk "a,b.img,bus=${bus%:*}" --until 'has stalled'
        says 'from reset to has stalled'
        bareperf report --blame | grep "on PciRoot.*/${bus#*:}("
    done
}

@test "a disk from --qemu-arg is followed past ReadyToBoot, and its lines and POST codes have their times" {
    bootable disk.img
    run -0 --separate-stderr bareperf boot --target tcg --qemu-arg=-drive --qemu-arg=file=disk.img,format=raw,if=virtio \
        --until 'starting Boot0000'
    bareperf report --timeline >timeline
    [[ $(grep -oE 'mark +(SEC|PEI|DXE|BDS|loader)$|console +has stalled|POST +0xa5' timeline | sed -n '1,7s/.* //p' | xargs) == \
        'SEC PEI DXE BDS loader stalled 0xa5' ]]
}

@test "a warm boot writes fewer variables, and the user's file stays as it was" {
    cp /usr/share/OVMF/OVMF_VARS_4M.fd vars.fd
    bareperf boot -F 200 --firmware /usr/share/OVMF/OVMF_CODE_4M.fd --vars vars.fd >/dev/null
    cold=$(ms_in 'FvbServicesRuntimeDxe')
    bareperf boot -F 200 --firmware /usr/share/OVMF/OVMF_CODE_4M.fd --vars vars.fd --warm >/dev/null
    holds "$(ms_in 'FvbServicesRuntimeDxe') < $cold / 2"
    cmp vars.fd /usr/share/OVMF/OVMF_VARS_4M.fd
}

@test "--until ends at a phase, and fails if its mark never comes" {
    run -0 --separate-stderr bareperf boot -F 100 --until dxe
    says 'from reset to DXE'
    run -1 --separate-stderr bareperf boot -F 100 --until EndOfDxe
    says 'had passed before the driver started'
    efi stalls efi_application -DSTALL_MS=10
    run -1 --separate-stderr bareperf boot -F 100 --until nowhere stalls.efi
    says "it came to 'loader returned' without a mark or a line 'nowhere'"
}

@test "SeaBIOS and U-Boot are sampled at their own addresses, and get no phases" {
    run -0 --separate-stderr bareperf boot --target tcg --firmware /usr/share/seabios/bios-256k.bin
    says 'from reset to nothing to boot'
    [[ $output != *SEC* ]]
    # Its code is below 1 MiB, at the top of RAM, or in the flash.
    holds "$(ms_in '(^|;)0x([c-f]....|3[ef]......|fff.....)$') > 0.9 * $(ms_in .)"

    fetch_u_boot
    run -0 --separate-stderr bareperf boot --target tcg --machine pc --firmware "$U_BOOT"
    says "from reset to U-Boot's prompt"
    holds "$(share_of '^(delay|device)') > 50"
}

@test "a TSC that has run on over a reset does not lengthen a boot" {
    efi stalls efi_application -DSTALL_MS=10
    read -ra rom < <(driver_rom late_start 0x10)
    "$QEMU" skylake -m 512 -bios /usr/share/ovmf/OVMF.fd -serial file:bareperf.log -device "${rom[1]#*=}" \
        -device "pci-testdev,addr=0x11,romfile=$ROOT/build/bareperf-dxe.rom" -kernel stalls.efi \
        -fw_cfg 'name=opt/org.bareperf/job,string=boot -F 100 stalls.efi' 3>&- &
    await_capture $!
    bareperf report >./report
    grep "ms from the driver's start to loader returned" report
    holds "$(sed -n 's/^ Boot: \([0-9.]*\) ms.*/\1/p' report) < 10000"
}
