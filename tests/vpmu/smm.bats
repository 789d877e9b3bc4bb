#!/usr/bin/env bats
# OVMF's SMM build runs on qemu-vpmu, which gives the tests SMIs to detect.

load ../commands/helpers

OVMF=/usr/share/OVMF

@test "a write to port 0xb2 raises an SMI, and MSR 0x34 counts it" {
    local word options=()
    [[ -r $OVMF/OVMF_CODE_4M.secboot.fd ]] || skip "needs OVMF's SMM build"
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
}
