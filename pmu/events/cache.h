/*
 * perf's names for cache events, such as LLC-load-misses, in all their spellings, and their codes on each
 * core.
 */
#pragma once

#include "lib/base/slice.h"
#include "pmu/events/encoding.h"

enum cache {
    CACHE_L1D,
    CACHE_L1I,
    CACHE_LLC,
    CACHE_DTLB,
    CACHE_ITLB,
    CACHE_BRANCH,
    CACHE_NODE,
    CACHE_COUNT,
};

/* Each access is followed by its miss. */
enum cache_measure {
    CACHE_LOADS,
    CACHE_LOAD_MISSES,
    CACHE_STORES,
    CACHE_STORE_MISSES,
    CACHE_PREFETCHES,
    CACHE_PREFETCH_MISSES,
    CACHE_MEASURES,
};

/* A cache event is numbered `cache * CACHE_MEASURES + measure`. */
#define CACHE_EVENTS    ((unsigned)CACHE_COUNT * CACHE_MEASURES)
#define CACHE_NAME_SIZE 32U

/* False for a combination that has no name, such as a store to the instruction cache. */
bool cache_event_name(unsigned number, char name[CACHE_NAME_SIZE]);

bool cache_event_find(struct slice name, unsigned *number);

/* A filter comes from the vendor's table for the model, where that has the event. */
struct encoding cache_event_encode(unsigned number, const struct pmu *pmu, struct event_tables tables);
