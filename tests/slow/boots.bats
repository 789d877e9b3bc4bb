#!/usr/bin/env bats
# Through Debian's boot loaders into Linux. The driver must never cost a machine its boot: BOOTS=N repeats each N times.

load ../commands/helpers
load ../commands/boot

# boots LOADER MACHINE [OPTION...]: leaves the last report in $output.
boots() {
    local before
    fetch_loaders
    linux_disk "$1"
    before=$(cksum "$1.img")
    for _ in $(seq "${BOOTS:-1}"); do
        run -0 --separate-stderr bareperf boot --target tcg --machine "$2" --disk "$1.img" --keep-running "${@:3}"
        says "from reset to ExitBootServices"
        holds "$(covered) >= 95 && $(named) >= 95"
        grep -aq 'init was reached' bareperf.log
    done
    [[ $(cksum "$1.img") == "$before" ]]
}

@test "through systemd-boot on q35" {
    boots systemd-boot q35
}

@test "through systemd-boot on pc, with a 32-bit PEI" {
    boots systemd-boot pc --firmware /usr/share/OVMF/OVMF_CODE_4M.fd
    says "StartImage vmlinuz < BOOTX64.EFI"

    on_debian_12 || skip "later builds of systemd-boot have no symbols, and those of OVMF do not wait for a TPM"
    says "BOOTX64.EFI!image_start"
    says "Tcg2ConfigPei"
}

@test "through shim and GRUB on q35, of which the firmware loads only shim" {
    boots shim q35
    holds "$(ms_in 'efi_main;init_grub;.*sha256_block_data_order$') > 0"
    holds "$(ms_in 'normal.mod.*;grubx64.efi[+]') > 0 && $(ms_in 'Linux[+]') > 0"
}

@test "through shim and GRUB on pc" {
    boots shim pc
}
