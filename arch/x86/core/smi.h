/* Counting system-management interrupts. */
#pragma once

#include "arch/x86/core/access.h"

#define MSR_SMI_COUNT 0x34U /* 32 bits; Intel from Nehalem and Silvermont on, with no CPUID flag */

/* Whether smi_count() may be called. A hypervisor that ignores unknown MSRs would answer for any vendor. */
static inline bool smi_are_counted(void)
{
    uint64_t count;
    return cpuid_read(0, 0).ebx == 0x756E6547 /* "Genu" */ && msr_try_read(MSR_SMI_COUNT, &count);
}

static inline uint32_t smi_count(void)
{
    return (uint32_t)msr_read(MSR_SMI_COUNT);
}
