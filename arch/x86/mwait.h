/* Choosing the C-state in which a CPU is parked. Intel SDM vol. 2, "MWAIT", and CPUID's leaf 5. */
#pragma once

#include <stdbool.h>

#include "arch/x86/core/cpuid_bits.h"
#include "lib/base/bits.h"
#include "lib/base/cpuid_leaf.h"

#define VENDOR_EBX_INTEL       0x756E6547U /* "Genu" */
#define SIGNATURE_ECX_MONITOR  (1U << 3)
#define LEAF_MWAIT             5U
#define MWAIT_ECX_LISTS_STATES (1U << 0)
#define LEAF_ADVANCED_POWER    0x80000007U
#define POWER_EDX_STEADY_TSC   (1U << 8)
#define NO_MWAIT               UINT32_MAX

/*
 * The hint for the deepest state, or NO_MWAIT where HLT is better. AMD enters its deep states by other means,
 * a hypervisor may spin in MWAIT, and a TSC that is not invariant would stop.
 */
static inline uint32_t mwait_deepest_hint(struct cpuid_leaf (*cpuid)(uint32_t leaf, uint32_t subleaf))
{
    const struct cpuid_leaf vendor = cpuid(LEAF_VENDOR, 0);
    if (vendor.ebx != VENDOR_EBX_INTEL || vendor.eax < LEAF_MWAIT ||
        (cpuid(LEAF_SIGNATURE, 0).ecx & (SIGNATURE_ECX_MONITOR | SIGNATURE_ECX_HYPERVISOR)) !=
            SIGNATURE_ECX_MONITOR ||
        !(cpuid(LEAF_MWAIT, 0).ecx & MWAIT_ECX_LISTS_STATES) ||
        cpuid(LEAF_EXTENDED, 0).eax < LEAF_ADVANCED_POWER ||
        !(cpuid(LEAF_ADVANCED_POWER, 0).edx & POWER_EDX_STEADY_TSC))
        return NO_MWAIT;

    /* Four bits a state, from C0, give its number of sub-states. Hints begin at C1. */
    const uint32_t states = cpuid(LEAF_MWAIT, 0).edx;
    for (unsigned state = 7; state > 0; state--) {
        const uint32_t substates = bit_field(states, 4 * state + 3, 4 * state);
        if (substates)
            return (state - 1) << 4 | (substates - 1);
    }
    return NO_MWAIT;
}
