/* The instructions that the driver needs, inlined for the NMI path. Host tests swap this header for a fake.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/cpuid_leaf.h"

static inline uint64_t msr_read(uint32_t msr)
{
    uint64_t low, high;
    __asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(msr) : "memory");
    return high << 32 | low;
}

static inline void msr_write(uint32_t msr, uint64_t value)
{
    __asm__ volatile("wrmsr" : : "c"(msr), "a"(value), "d"(value >> 32) : "memory");
}

static inline uint64_t pmc_read(uint32_t index)
{
    uint64_t low, high;
    __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(index) : "memory");
    return high << 32 | low;
}

static inline uint64_t tsc_read(void)
{
    uint64_t low, high;
    __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
    return high << 32 | low;
}

static inline struct cpuid_leaf cpuid_read(uint32_t leaf, uint32_t subleaf)
{
    struct cpuid_leaf answer;
    __asm__ volatile("cpuid"
                     : "=a"(answer.eax), "=b"(answer.ebx), "=c"(answer.ecx), "=d"(answer.edx)
                     : "a"(leaf), "c"(subleaf));
    return answer;
}

/* False on #GP, provided that its handler calls bp_fixup(). A fault inside an NMI would unblock NMIs. */
bool msr_try_read(uint32_t msr, uint64_t *value);
bool msr_try_write(uint32_t msr, uint64_t value);
