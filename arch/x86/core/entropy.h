/* A number that differs from run to run. */
#pragma once

#include "arch/x86/core/access.h"
#include "arch/x86/core/cpuid_bits.h"

#define FEATURE_RDRAND (1U << 30)

/* An emulator's TSC may repeat exactly, but its RDRAND does not. `salt` is for those that have none. */
static inline uint64_t entropy(uint64_t salt)
{
    uint64_t mixed = (tsc_read() * UINT64_C(0x9E3779B97F4A7C15) + salt) * UINT64_C(0x9E3779B97F4A7C15);
    return mixed ^ mixed >> 32 ^ (cpuid_read(LEAF_SIGNATURE, 0).ecx & FEATURE_RDRAND ? rdrand() : 0);
}
