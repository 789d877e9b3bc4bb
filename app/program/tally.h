/* What an event has counted, in a form that can be divided among threads or intervals. */
#pragma once

#include "lib/base/bits.h"
#include "lib/base/scale.h"
#include "sampler/session.h"

struct tally {
    uint64_t value, enabled_ns, running_ns;
};

/* Context: any, with the session stopped. */
static inline struct tally tally_of(const struct bp_count *count)
{
    return (struct tally){count->value, count->time_enabled_ns, count->time_running_ns};
}

/* A count can fall by a little, where more was subtracted for our own code than that had caused. */
static inline void tally_add_growth(struct tally *sum, struct tally before, struct tally after)
{
    sum->value += after.value - min_u64(before.value, after.value);
    sum->enabled_ns += after.enabled_ns - before.enabled_ns;
    sum->running_ns += after.running_ns - before.running_ns;
}

/* The record of a part of the run. `whole` gives the event's name and flags. */
static inline struct event_record tally_record(struct tally tally, const struct event_record *whole)
{
    struct event_record record = *whole;
    record.value = tally.value;
    record.enabled_ns = tally.enabled_ns;
    record.running_ns = tally.running_ns;
    record.estimate = record.minimum = record.maximum =
        tally.running_ns ? scale(tally.value, tally.enabled_ns, tally.running_ns) : 0;
    record.taken = record.kept = record.lost = record.throttled = record.cost_ns = 0;
    return record;
}
