#!/usr/bin/env bats
# OVMF's SMM build runs on qemu-vpmu, which gives the tests SMIs to detect.

# shellcheck disable=SC2154 # bats sets $stderr
load ../commands/helpers

OVMF=/usr/share/OVMF

@test "a write to port 0xb2 raises an SMI, and MSR 0x34 counts it" {
    local word options=()
    for word in -M smm=on -global driver=cfi.pflash01,property=secure,value=on \
        -drive "if=pflash,format=raw,unit=0,snapshot=on,file=$OVMF/OVMF_CODE_4M.secboot.fd" \
        -drive "if=pflash,format=raw,unit=1,snapshot=on,file=$OVMF/OVMF_VARS_4M.fd"; do
        options+=("--qemu-arg=$word")
    done
    cat >smi.c <<'END'
#include <stdio.h>

static unsigned smis(void)
{
    unsigned low, high;
    __asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(0x34));
    return low;
}

int main(void)
{
    unsigned before = smis();
    for (int i = 0; i < 3; i++)
        __asm__ volatile("outb %%al, $0xb2" : : "a"(0));
    printf("%u SMIs\n", smis() - before);
}
END
    run -0 --separate-stderr timeout 120 bareperf stat "${options[@]}" -e instructions smi.c
    [ "$output" = "3 SMIs" ]
    [[ $stderr == *' 3 SMIs'* ]]
}

# A software SMI in the eighth run, which is the third one kept.
ONE_SMI='inc qword ptr [r14]; cmp qword ptr [r14], 8; jne 1f; out 0xb2, al; 1:'

@test "a run that an SMI hit is redone, by count on Intel and by its gap on AMD" {
    firmware="-M smm=on -global driver=cfi.pflash01,property=secure,value=on -serial stdio"
    firmware+=" -drive if=pflash,format=raw,readonly=on,file=$OVMF/OVMF_CODE_4M.secboot.fd"
    firmware+=" -drive if=pflash,format=raw,snapshot=on,file=$OVMF/OVMF_VARS_4M.fd"
    for cpu in skylake:count zen3:gaps; do
        run -0 --separate-stderr bareperf bench -e instructions -asm nop -range -asm_late_init "$ONE_SMI" \
            --target "exec:exec $QEMU ${cpu%:*} $firmware -kernel $ROOT/build/bareperf.efi"
        [ "$output" = 'instructions: 1.00 [1.00;1.00]' ]
        says "1 redone for an SMI or NMI, found by ${cpu#*:}"
    done
}
