/* The sizes of this core's data caches, according to CPUID. */
#pragma once

#include "pmu/model/pmu.h"

#define CACHE_LEVELS 3U /* a fourth is on the memory's side, and the core's events call it memory */

struct caches {
    uint64_t bytes[CACHE_LEVELS + 1]; /* by level, from 1; 0 where there is none */
};

struct caches caches_of(const struct cpu_id *cpu);
