#pragma once

#include "arch/x86/core/access.h"
#include "arch/x86/core/cpuid_bits.h"

#define MSR_IA32_BIOS_SIGN_ID 0x8BU

/*
 * Intel SDM vol. 3A, "Determining the Signature": after a write of 0, CPUID puts the revision in the MSR's
 * high half. On AMD it is always in the low half.
 */
static inline uint32_t microcode_revision(bool is_amd)
{
    uint64_t value = 0;
    if (!is_amd)
        msr_try_write(MSR_IA32_BIOS_SIGN_ID, 0);
    cpuid_read(LEAF_SIGNATURE, 0);
    msr_try_read(MSR_IA32_BIOS_SIGN_ID, &value);
    return (uint32_t)(is_amd ? value : value >> 32);
}
