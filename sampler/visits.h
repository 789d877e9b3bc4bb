/* Visits to named regions. The caller has the counts, and stops the counters first. */
#pragma once

#include "include/bareperf.h"
#include "lib/base/histogram.h"
#include "lib/wire/write.h"
#include "pmu/events/schedule.h"

#define REGION_NAME_SIZE 64U

struct bp_region {
    struct bp_region *next;
    char name[REGION_NAME_SIZE];
    uint64_t unmatched;
    unsigned event_count;
    struct histogram costs[]; /* by event */
};

static inline size_t region_bytes(unsigned events)
{
    return sizeof(struct bp_region) + events * sizeof(struct histogram);
}

/* The link that leads to the region of that name, or the null one at the list's end. */
struct bp_region **region_find(struct bp_region **list, const char *name);

/* In region_bytes() of memory. The name is shorter than REGION_NAME_SIZE. */
struct bp_region *region_create(void *memory, const char *name, unsigned events);

/* One thread's open regions. They start out zeroed. */
struct visits {
    unsigned depth;
    struct bp_region *open[BP_MAX_NESTING];
    uint64_t began[]; /* by depth, and then by event */
};

static inline size_t visits_bytes(unsigned events)
{
    return sizeof(struct visits) + sizeof(uint64_t) * BP_MAX_NESTING * events;
}

/* The thread's counts so far. */
struct visit_counts {
    uint64_t (*read)(const void *context, unsigned event);
    const void *context;
    event_set events; /* those that are counted */
};

void visit_begin(struct visits *visits, struct bp_region *region, const struct visit_counts *counts);
void visit_end(struct visits *visits, struct bp_region *region, const struct visit_counts *counts);

/* Writes the summaries and histograms of `events`. */
void regions_dump(const struct bp_region *list, event_set events, struct capture_writer *writer);
