/* What each event should count, on which cores. */
#pragma once

#include "lab/verify/probe.h"

enum unit {
    PER_OPERATION,
    PER_LATENCY,  /* per operation too, but only real hardware has latencies */
    PER_ADDITION, /* what the same event counts in the additions */
    PER_TSC_TICK,
    PER_CORE_TICK, /* the TSC's ticks, scaled to the core's clock */
};

struct answer {
    const char *name;
    struct core_range cores;
    enum benchmark_id benchmark, control;
    enum unit unit;
    double low, high;     /* in the benchmark, per unit */
    double control_limit; /* in the control, per operation */
    const char *spelling; /* in perf's language, if the name is not */
};

struct range {
    uint64_t low, high; /* both included */
};

/*
 * Number `index` of the checks, or NULL past the last. If this core has no answer for it, this is another
 * core's, as its `cores` show.
 */
const struct answer *answer_for_event(unsigned index, enum core core);

/* What to check a counter with. NULL for a fixed counter whose event we do not know. */
const struct answer *answer_for_counter(unsigned counter);

/* Runs the answer's benchmark, from `distance` short of overflow, and sets what it should count. */
uint64_t answer_measure(const struct answer *answer, const struct benchmarks *benchmarks, struct probe *probe,
                        uint64_t distance, struct range *expected);
