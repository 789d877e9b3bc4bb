# shellcheck shell=bash
# The only tests that may skip, when, and why. tests/run.sh counts any other skip as a failure.

# may_skip 'FILE: TEST'
may_skip() {
    case $1 in
    # It needs KVM with a PMU, which few machines have. tests/guests/kvm.bats makes the same checks in the emulator.
    *"/commands/kvm.bats: this machine's KVM"*)
        true
        ;;
    # They compare with perf's encodings and with CPUID dumps of real processors, which are not ours to distribute.
    *'/host.bats: info --cpuid and encode agree with the shared data' | \
        *'/test_cpuid_dump: every_real_processor_is_as_expected' | *'/test_event_encodings: we_agree_with_'*)
        [[ ! -d ../shared/data ]]
        ;;
    # They compare with the same program run natively.
    *'/runtime.bats: a program sees the same C library'* | *'/record.bats: a program from Debian'*)
        [[ $(uname -m) != x86_64 ]]
        ;;
    # Their last checks are for what only Debian 12's builds have: OVMF's wait for a TPM, and systemd-boot's symbols.
    *'/boot.bats: stock OVMF is covered'* | *'/boots.bats: through systemd-boot on pc'*)
        ! grep -qsx VERSION_CODENAME=bookworm /etc/os-release || [[ $1 == */boots.bats* && $(uname -m) != x86_64 ]]
        ;;
    # Only Debian 12's ovmf has builds with both kinds of PEI.
    */slow/pei.bats:*)
        ! grep -qsx VERSION_CODENAME=bookworm /etc/os-release
        ;;
    # Their guests are put together from the host's libraries and from its archive.
    */guests/*.bats:* | */slow/boots.bats:* | *'/slow/stick.bats: a firmware that ticks from the PIT'* | \
        */slow/matrix.bats:* | *'/slow/board_boots.bats: a stick that'* | *'/slow/board.bats: '*U-Boot* | *'/slow/doctor.bats: a fault is reported'*)
        [[ $(uname -m) != x86_64 ]] || ! grep -qsx ID=debian /etc/os-release
        ;;
    # Only root can make a device node.
    *'/commands/stick.bats: image never writes to a device')
        ((EUID != 0))
        ;;
    *)
        false
        ;;
    esac
}
