#!/usr/bin/env bats
# Hangs and faults are planted in a copy of bareperf.efi.
# shellcheck disable=SC2154,SC2030,SC2031 # bats sets $stderr, and each test is a shell of its own
load ../commands/helpers
load ../commands/stick
load ../commands/boot
load board

findings() {
    on_stick mtype ::/doctor.txt | tr -d '\r'
}

# last_line_is READER TEXT
last_line_is() {
    [[ $("$1" | tail -1) == *"$2"* ]]
}

# hang_at TEXT READER MACHINE...: boots until the machine has said that, and pulls the plug when it says no more.
hang_at() {
    start "${@:3}"
    until last_line_is "$2" "$1" 2>/dev/null && sleep 0.7 && last_line_is "$2" "$1"; do
        kill -0 "${helpers[-1]}"
        sleep 0.2
    done
    end_helpers
}

# hangs_in FUNCTION STEP ADVICE
hangs_in() {
    local board=("${VPMU[@]}" -smp 2 -serial file:line)
    plant "$1" "$HANG"
    bareperf image -o stick.img --efi planted.efi doctor
    hang_at "${4:-trying: $2}" findings "${board[@]}"
    VARS=vars.fd boot "${board[@]}"
    findings | grep -F "skipped: $2, which stopped the machine"
    findings | grep -F "$3"
    grep -a 'the examination is over' line
    run -1 --separate-stderr bareperf report -i stick.img
    says "$2 stops the machine"
}

@test "a sound board passes each step, and its file says what it is and nothing of whose" {
    printf 'SECRET-LICENCE-KEY' >MSDM
    bareperf image -o stick.img doctor
    boot "${VPMU[@]}" -smp 2 -device VGA -serial file:line -acpitable sig=MSDM,data=MSDM -smbios type=1,serial=SECRET-SERIAL
    findings >doctor.txt
    for step in "reading ACPI's tables" 'probing COM1' 'testing the HPET' 'testing the PIT' 'starting the other processors' \
        'surveying the PMU' 'raising a PMI' 'running verify'; do
        grep -Fx "bareperf: passed: $step" doctor.txt
    done
    grep 'press a key for the last step' doctor.txt # and nobody has
    grep -a 'passed: leaving boot services' line
    grep -E '^CPUs: +number 0$' doctor.txt
    run -1 grep '^With ' doctor.txt
    grep 'This board needs no options' doctor.txt
    grep MSDM doctor.txt
    run -1 grep SECRET doctor.txt
    bareperf info --cpuid doctor.txt | grep Skylake
    bareperf report -i stick.img | grep 'needs no options'

    VARS=vars.fd boot "${VPMU[@]}"
    findings | grep 'It passed if the machine powered off'
}

@test "a hang in the tables is named and skipped" {
    hangs_in read_table "reading ACPI's tables" 'these options: --avoid acpi'
}

@test "a hang in a UART is named and skipped" {
    hangs_in firmware_enable_pci_uart 'probing for a PCI serial card' 'these options: --uart com1'
}

@test "a hang in a timer is named and skipped, and a job then runs with the options that it advises" {
    hangs_in hpet_arm 'testing the HPET' 'these options: --avoid hpet'
    bareperf image -o stick.img --efi planted.efi --avoid hpet record -e cpu-clock demo 1000
    boot "${VPMU[@]}"
    logged 'PIT, by NMI'
}

@test "a hang in starting the processors is named and skipped" {
    hangs_in smp_start 'starting the other processors' 'these options: --avoid cpus'
}

@test "a hang in the PMU is named and skipped" {
    hangs_in claim_survey 'surveying the PMU' 'No option would help'
}

@test "a hang in a PMI is named and skipped" {
    hangs_in pmu_timer_claim 'raising a PMI' 'these options: --avoid pmi'
}

@test "a hang in leaving boot services is named and skipped" {
    hangs_in firmware_exit_boot_services 'leaving boot services' 'never --serial-only' 'If it does not, start'
}

@test "it advises the UART that a job would not find, says what will not work, and may be switched off at its prompt" {
    bareperf image -o stick.img doctor
    hang_at 'press a key' findings "${STOCK[@]}" "${NO_TIMERS[@]}" -device VGA \
        -chardev file,id=second,path=line -device isa-serial,chardev=second,index=1
    findings | grep 'these options: --uart com2$'
    findings | grep 'absent: running verify'
    run -0 --separate-stderr bareperf report -i stick.img
    says 'no event can be counted'
    says 'nothing can be sampled'
}

@test "from the host it keeps the file there, and goes on past a step that hung" {
    printf 'bareperf doctor 0\nbareperf: trying: testing the PIT\n' >doctor.txt
    run -1 --separate-stderr bareperf doctor
    says 'these options: --avoid pit'
    grep 'passed: running verify' doctor.txt
    run -0 --separate-stderr bareperf doctor --target tcg
    says 'passed: testing the PIT'
    says 'Not everything will work'
    says 'no event can be counted'
    [[ $output != *'nothing can be sampled'* ]]
    cp "$PROGRAMS/loop.S" .
    run -2 --separate-stderr bareperf doctor -o loop.S
    cmp loop.S "$PROGRAMS/loop.S"
}

@test "an ordinary job that hangs leaves its mark, for report and for the next start" {
    log() { on_stick mtype ::/bareperf.log; }
    plant smp_start "$HANG"
    bareperf image -o stick.img --efi planted.efi stat --cpu 1 demo 10
    hang_at 'starting the other processors' log "${STOCK[@]}" -smp 2
    run -1 --separate-stderr bareperf report -i stick.img
    says 'the machine stopped while starting the other processors'
    says 'tries each step'
    log >copied.log
    run -2 --separate-stderr bareperf report -i copied.log
    says 'the machine stopped while starting the other processors'
    cp "$ROOT/build/bareperf.efi" sound.efi
    on_stick mcopy -o sound.efi ::/EFI/BOOT/BOOTX64.EFI
    boot "${STOCK[@]}" -smp 2
    logged 'on its last start this machine stopped while starting the other processors'

    log | sed '/trying: running your code/q' >cut.log
    on_stick mcopy -o cut.log ::/bareperf.log
    run -1 --separate-stderr bareperf report -i stick.img
    says 'the machine stopped while running your code'
    says 'give --timeout'
    [[ $stderr != *doctor* ]]
}

@test "a fault is reported from the first thing that bareperf.efi does, even by a firmware with no handlers" {
    fetch_u_boot
    plant firmware_disarm_watchdog "$FAULT"
    bareperf image -o stick.img --efi planted.efi info
    start "${STOCK[@]}" -serial file:line
    await grep -a '#UD invalid opcode in firmware_disarm_watchdog' line
    end_helpers

    rm planted.efi
    plant firmware_claim_memory "$FAULT"
    bareperf image -o stick.img --efi planted.efi info
    start_u_boot stock -serial file:line
    await logged '#UD invalid opcode in firmware_claim_memory'
}

@test "from the UEFI shell it writes its file to the disk that it is on" {
    bareperf image -o stick.img
    on_stick mmove ::/EFI/BOOT/BOOTX64.EFI ::/bareperf.efi
    printf 'fs0:\nbareperf.efi doctor\n' >startup.nsh
    on_stick mcopy startup.nsh ::
    boot "${VPMU[@]}" -serial file:line
    findings | grep 'passed: running verify'
    grep -a 'passed: leaving boot services' line
}
