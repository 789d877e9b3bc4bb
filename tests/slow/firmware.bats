#!/usr/bin/env bats
# The resident driver beside what real firmwares do and OVMF does not.
# shellcheck disable=SC2154 # bats sets $stderr
load ../commands/helpers
load ../commands/boot

@test "the handlers of earlier drivers are sampled, at ReadyToBoot and at the exit" {
    read -ra rom < <(driver_rom late_handlers 0x10)
    bareperf boot "${rom[@]}"
    near "$(ms_in 'ready_to_boot$' --symbols .)" 300 15
    efi exits efi_application
    bareperf boot "${rom[@]}" exits.efi
    near "$(ms_in 'leaving$' --symbols .)" 200 10
}

@test "no NMI arrives while a firmware may be in Intel's FSP" {
    read -ra rom < <(driver_rom late_handlers 0x10 -DFSP)
    efi exits efi_application
    run -0 --separate-stderr bareperf boot "${rom[@]}" -e instructions exits.efi
    says 'unsampled, as FSP may run'
    says 'from reset to ExitBootServices'
    holds "$(ms_in '^.unknown.$' -e wall-time) >= 300"
}

@test "an image that was unloaded past our hooks is not read" {
    read -ra rom < <(LINK_FLAG=/filealign:4096 driver_rom vanishing 0x10)
    efi exits efi_application
    run -0 --separate-stderr bareperf boot "${rom[@]}" exits.efi --timeout 40
    says 'from reset to ExitBootServices'
    holds "$(ms_in 'vanishing') >= 95"
}

@test "the boot manager's watchdog does not cut a .efi program short" {
    read -ra rom < <(driver_rom watchdog 0x10)
    efi patient efi_application
    run -0 --separate-stderr bareperf stat "${rom[@]}" -e instructions patient.efi
    says 'ten minutes have passed'
}

@test "--next-boot profiles one boot, keeps the other drivers, and can be cancelled" {
    shell() {
        printf '%s\n' fs0: "$@" 'bcfg driver dump' 'reset -s' >startup.nsh
        mcopy -o -i disk.img startup.nsh ::
        # Any key but Escape skips the shell's countdown.
        while sleep 0.3 && printf ' '; do :; done | "$QEMU" stock -m 512 -serial stdio \
            -drive file=disk.img,format=raw,if=virtio \
            -drive if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.fd \
            -drive if=pflash,format=raw,file=vars.fd | tee bareperf.log
    }
    cp /usr/share/OVMF/OVMF_VARS_4M.fd vars.fd
    efi calls efi_application
    fat_image disk.img calls.efi "$ROOT/build/bareperf.efi"
    mcopy -i disk.img "$ROOT/build/bareperf-dxe.efi" ::elsewhere.efi

    run -0 --separate-stderr shell 'bcfg driver add 0 calls.efi "not ours"' 'bareperf.efi boot --next-boot' \
        'mv elsewhere.efi bareperf-dxe.efi' 'bareperf.efi boot --next-boot' 'bareperf.efi boot --cancel' \
        'bareperf.efi boot --next-boot -F 500 Shell.efi --limit 1'
    says "there is no bareperf-dxe.efi beside bareperf.efi"
    says "changes the TPM's measurements"
    says "The next boot will not be profiled"
    [[ $(grep -c 'Desc.*bareperf, for one boot' <<<"$output") == 1 ]]

    run -0 --separate-stderr shell 'stall 1500000'
    says "from reset to time limit"
    says "not ours"
    [[ $output != *"for one boot"* ]]
    run -0 --separate-stderr bareperf report
    says "the last period was 2,000,000 ns"
}

@test "with no timer the PMU is the clock, halted time is accounted for, and the start is shown as unsampled" {
    efi faults efi_application
    run -0 --separate-stderr bareperf boot --machine q35,hpet=off,pit=off -e instructions faults.efi
    says "NMIs from the PMU's reference cycles"
    near "$(ms_in '^.halted.$')" 500 25
    near "$(ms_in 'spins_at_high_level$' --symbols faults.pdb)" 300 15
    # The phase's length and its unsampled part are each rounded to 0.1 ms.
    read -r length unsampled < <(awk '$NF == "reset" { print $(NF - 2), $(NF - 1) }' <<<"$output")
    holds "$length > 100"
    near "$unsampled" "$length" 0.15
    says "Profile of instructions"
    [[ $output =~ Stall\ \(700,000\ us\).*#\ [0-9,]{10}\ instructions ]]
}

@test "foreign NMIs reach a firmware with a TSS and a read-only IDT, which gets its gate back" {
    read -ra rom < <(driver_rom foreign_nmi 0x10)
    efi faults efi_application
    run -0 --separate-stderr bareperf boot "${rom[@]}" --keep-running faults.efi
    says "foreign NMIs: 3"
    grep -aq 'firmware saw 3 NMIs, and has its gate back' bareperf.log
}
