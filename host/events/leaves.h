/* The CPUID leaves of one logical CPU, as a table: from a dump, or synthetic. */
#pragma once

#include "pmu/model/pmu.h"

#define MAX_LEAVES 512U

struct leaves {
    struct leaf_entry {
        uint32_t leaf, subleaf;
        struct cpuid_leaf value;
    } entries[MAX_LEAVES];
    unsigned count;
};

/* False if it is full. */
bool leaves_add(struct leaves *leaves, uint32_t leaf, uint32_t subleaf, struct cpuid_leaf value);

/* NULL if it is absent. */
const struct cpuid_leaf *leaves_find(const struct leaves *leaves, uint32_t leaf, uint32_t subleaf);

/* An absent leaf reads as zeros. */
void leaves_identify(const struct leaves *leaves, struct pmu *pmu);
