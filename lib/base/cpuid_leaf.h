/* CPUID as data, so that the same decoding serves a live processor, a dump and a test. */
#pragma once

#include <stdint.h>

struct cpuid_leaf {
    uint32_t eax, ebx, ecx, edx;
};

/* Like the instruction, `read` may return anything for a leaf above the maximum. */
struct cpuid_source {
    struct cpuid_leaf (*read)(const void *context, uint32_t leaf, uint32_t subleaf);
    const void *context;
};
