#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets $output
# A boot that hangs, crashes or resets keeps its profile, and says where it was.
load ../commands/helpers
load ../commands/boot

# ends FUNCTION CAUSE STACK: as the command shows it, and as a reader of the log does.
ends() {
    efi endings efi_application "-DENDING=$1"
    run -1 --separate-stderr bareperf boot -F 500 --limit 3 --symbols endings.pdb endings.efi
    says "$2"
    run -0 --separate-stderr bareperf report --symbols endings.pdb
    says "ms: $2"
    says "stopped in endings.efi!$3"
    says 'in StartImage endings.efi, since'
    holds "$(covered) >= 99"
    near "$(ms_in 'efi_main;works' --symbols endings.pdb)" 600 30
}

@test "a hang" {
    ends hangs 'it had not finished at the time limit' 'polls < endings.efi!hangs <'
    says '     so far so good'
}

@test "a hang with interrupts off" {
    ends hangs_with_interrupts_off 'it hung' 'polls < endings.efi!hangs_with_interrupts_off <'
}

@test "a hang at a raised TPL" {
    ends hangs_at_a_raised_level 'it hung' 'polls < endings.efi!hangs_at_a_raised_level <'
}

@test "an exception" {
    ends traps '#UD' 'traps <'
}

@test "a reset" {
    ends resets 'ResetSystem, for a warm reset' 'resets < endings.efi!efi_main'
}

@test "a triple fault leaves a capture that says what it lacks" {
    efi endings efi_application -DENDING=triple_faults
    run -1 bareperf boot -F 100 endings.efi
    run --separate-stderr bareperf report
    says 'Ended early: the machine stopped before the driver had sent its samples'
}

@test "an FPDT's time that lies after the end does not lengthen the boot" {
    efi false_fpdt efi_application
    run -0 --separate-stderr bareperf boot -F 100 false_fpdt.efi
    says 'from reset to loader returned'
    says 'FPDT: loader starts'
    says 'left out 1 of its times'
}
