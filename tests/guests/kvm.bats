# The host command under Debian's kernel, kvm-amd and stock QEMU, all inside qemu-vpmu.
load ../commands/helpers
load checks
load nest

# under_kvm: run the jobs on stdin.
under_kvm() {
    nest_open
    carry_modules irqbypass kvm ccp kvm-amd
    carry_libraries / /usr/bin/qemu-system-x86_64
    cp -L --parents -t root /usr/bin/qemu-system-x86_64 /usr/share/ovmf/OVMF.fd \
        /usr/share/qemu/{kvmvapic,linuxboot_dma}.bin /usr/share/seabios/vgabios-stdvga.bin
    cp "$ROOT/build/bareperf-dxe.rom" root/opt
    efi stalls efi_application
    cp stalls.efi root/work
    nest_run -kernel "$KERNEL/vmlinuz" -initrd initramfs -append "${LINUX_ARGUMENTS[*]}"
}

@test "KVM gives counts and a profile from PMIs, and without its PMU the same profile from the timer" {
    under_kvm <<'END'
echo 1 >/proc/sys/kernel/nmi_watchdog # as on a real host, where it holds a counter
kvm_jobs
# A snapshot that could not be restored would be replaced.
ls -i /tmp/.cache/bareperf/snapshots >results/snapshots-before
job_loop restored
job_loop cold --cold
ls -i /tmp/.cache/bareperf/snapshots >results/snapshots-after
# On AMD, QEMU does not pass pmu=off on to KVM.
rmmod kvm_amd kvm
insmod /modules/*-kvm.ko enable_pmu=N
insmod /modules/*-kvm-amd.ko
ROUNDS=20000 # QEMU's timer has to wait for the one CPU, and so ticks late
job_split timer --cpu-flags pmu=off
END
    check_kvm_jobs
    [ -s results/snapshots-before ]
    cmp results/snapshots-{before,after}
    check_loop cold
    diff <(cut -d, -f1,3 results/restored.err) <(cut -d, -f1,3 results/cold.err)
    check_split_by_timer timer kvm.enable_pmu=Y
}

@test "under KVM a boot's clock is right, although the TSC runs on while the host stops the guest" {
    under_kvm <<'END'
job boot boot --target kvm -F 100 --limit 600 --timeout 800 stalls.efi
END
    run -0 --separate-stderr bareperf report -i results/boot.log
    says 'samples of the first'
    near "$(row 'Stall [(]700,000 us[)]')" 700 14
    holds "$(covered) >= 99"
    # The two parts neither overlap nor leave a gap.
    near "$(sed -n 's/^ Boot: \([0-9.]*\) ms.*/\1/p' <<<"$output")" "$(ms_in . -i results/boot.log)" 25
}
