#pragma once

#include "arch/x86/core/access.h"

#define MSR_IA32_BIOS_SIGN_ID 0x8BU

/* Intel SDM vol. 3A, "Determining the Signature": CPUID puts it in the high half. AMD keeps it in the low
 * one. */
static inline uint32_t microcode_revision(bool is_amd)
{
    uint64_t value = 0;
    if (!is_amd)
        msr_try_write(MSR_IA32_BIOS_SIGN_ID, 0);
    cpuid_read(1, 0);
    msr_try_read(MSR_IA32_BIOS_SIGN_ID, &value);
    return (uint32_t)(is_amd ? value : value >> 32);
}
