#!/usr/bin/env bats
# Stacks and symbols of real binaries: the UEFI shell, shim, and OVMF as edk2 builds it with GCC.

load ../commands/helpers
load ../commands/boot

# callers_are_possible LEAST IMAGE.efi...: of at least that many on standard input, by the disassembly.
callers_are_possible() {
    read -r unmarked impossible inferred impossible_inferred < <("$ROOT/tests/check_callers.py" "${@:2}")
    echo "# impossible: $impossible of $unmarked unmarked callers, $impossible_inferred of $inferred inferred" >&3
    holds "$unmarked + $inferred >= $1 && $impossible <= 0.005 * $unmarked && $impossible_inferred <= 0.05 * $inferred"
}

# Debian 12 has no package of it.
download_shell() {
    debian_open_suite trixie && apt-get "${APT[@]}" download efi-shell-x64/trixie && dpkg-deb -x efi-shell-x64_*.deb tree &&
        cp tree/usr/share/efi-shell-x64/shellx64.efi kept
}

@test "the UEFI shell's callers are possible" {
    open_archive
    debian_cached uefi-shell "fetching Debian's UEFI shell" download_shell
    printf '%s\r\n' 'dh -v >NUL' 'dmpstore -all >NUL' 'help -v >NUL' 'drivers' 'devices' 'exit' >startup.nsh
    fat_image disk.img startup.nsh
    run bareperf boot --limit 40 --disk disk.img --append '-delay 0' "$CACHE/uefi-shell/shellx64.efi"
    list-links bareperf.log | callers_are_possible 1000 "$CACHE/uefi-shell/shellx64.efi"
}

@test "shim's callers are possible" {
    fetch_loaders
    linux_disk shim
    bareperf boot --disk shim.img
    list-links bareperf.log | callers_are_possible 1000 shim.esp/EFI/BOOT/BOOTX64.EFI
}

@test "an edk2 tree names every image once, and its unwind tables confirm the callers" {
    build_edk2
    # shellcheck disable=SC2153 # that sets it
    tree=$EDK2
    run -0 --separate-stderr bareperf boot --target tcg --firmware "$EDK2_FIRMWARE" --symbols "$tree" "$EDK2_CASE"
    # shellcheck disable=SC2154 # bats sets it
    [[ $stderr != *build* && $stderr != *refused* && $output != *unverified* ]]
    near "$(ms_in 'TrainMemory;BurnMs' --symbols "$tree")" 600 60
    folded --symbols "$tree" >stacks
    run -1 grep -E '(DxeCore|VariableRuntimeDxe)\+0x' stacks
    [[ -z $(bareperf report --sort image | awk '/%/ { print $NF }' | sort | uniq -d) ]]

    list-links bareperf.log | callers_are_possible 1000 "${EDK2_CASE%/*}"/*.efi
    list-links bareperf.log "$tree" | callers_are_possible 1000 "${EDK2_CASE%/*}"/*.efi

    bareperf boot >/dev/null
    run --separate-stderr bareperf report --symbols "$tree"
    says "images are refused"
    (($(wc -l <<<"$stderr") <= 2))
}
