/* The regions that a program marks through include/bareperf_marks.h. */
#pragma once

#include "include/bareperf_marks.h"
#include "sampler/visits.h"

/* They add up over all of a job's runs. */
struct marks {
    unsigned event_count;
    event_set events; /* those that this run counts throughout */
    bool rotates;     /* events take turns on the counters, so no visit has all its counts */

    struct bp_region *regions;
    unsigned region_count;
    const char *problem; /* why no region is shown, or NULL */
};

/* `*visits` is the thread's. It starts as NULL, and is from malloc. */
void marks_visit(struct marks *marks, struct visits **visits, enum bareperf_mark_kind kind, const char *name,
                 uint64_t (*read)(const void *context, unsigned event), const void *context);

/* When the thread ends. The visits that it has left open count as unmatched. */
void marks_end_thread(struct visits **visits);

void marks_send(const struct marks *marks, event_set events, struct capture_writer *writer);
void marks_clear(struct marks *marks);
