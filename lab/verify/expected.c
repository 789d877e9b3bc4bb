#include "lab/verify/expected.h"

#include <string.h>

#define EVERY_CORE CORES(NETBURST, ZX_E)
#define AMD        CORES(K8, LAST_ZEN)
#define ZEN        CORES(ZEN1, LAST_ZEN)

#define AGAINST(benchmark_, control_) .benchmark = BENCHMARK_##benchmark_, .control = BENCHMARK_##control_
#define WITHIN(low_, high_, limit)    .low = (low_), .high = (high_), .control_limit = (limit)

/* The calls and the readings of the TSC around a kernel add a few dozen. */
#define RETIRED WITHIN(0.999, 1.002, 0.005)
/* Some cores count accesses as they are dispatched, and so again when they are replayed. */
#define ACCESSES WITHIN(0.99, 1.1, 0.01)
/* A prefetcher may serve a few links. If the event includes prefetches, each link adds a line or two. */
#define DEMANDS(limit)    WITHIN(0.8, 1.25, limit)
#define PREFETCHES(limit) WITHIN(0.8, 3.0, limit)
/* Limits for controls. Other agents share the last level, and one that is not inclusive drops some lines. */
#define OWN_CACHE    0.1
#define SHARED_CACHE 0.2

/* Intel's filters for demand reads that hit the last level, which perf has no generic name for. */
#define HIT_FILTER(cores_, code, filter)                                                                     \
    {                                                                                                        \
        "LLC-load-hits", cores_, AGAINST(LLC, MEMORY), DEMANDS(OWN_CACHE),                                   \
            .spelling = "cpu/config=" #code ",offcore_rsp=" #filter "/"                                      \
    }

/* With no APERF, a core's clock is known only to lie between the deepest throttling and the highest boost. */
#define SLOWEST_CLOCK (1.0 / 64)
#define FASTEST_CLOCK 4.0

#define INSTRUCTIONS                                                                                         \
    {                                                                                                        \
        "instructions", EVERY_CORE, AGAINST(ADDITIONS, NOTHING), RETIRED                                     \
    }
#define CLOCK(name, unit_)                                                                                   \
    {                                                                                                        \
        name, EVERY_CORE, AGAINST(MULTIPLIES, NOTHING), WITHIN(0.95, 1.05, 0.1), .unit = (unit_)             \
    }

/* Neighbours with the same name and unit are one check, and the first that applies to this core is used. */
static const struct answer events[] = {
    INSTRUCTIONS,
    CLOCK("cycles", PER_CORE_TICK),
    /* A 32-bit IMUL takes 3 cycles on most cores, and from 2 to 6 on the rest. */
    {"cycles", EVERY_CORE, AGAINST(MULTIPLIES, NOTHING), WITHIN(1.9, 6.5, 0.1), .unit = PER_LATENCY},
    /* A step of the chase is three instructions, and takes longer than three additions. */
    {"cycles", EVERY_CORE, AGAINST(MEMORY, NOTHING), WITHIN(3.3, 4000.0, 0.1), .unit = PER_ADDITION},
    CLOCK("ref-cycles", PER_TSC_TICK),
    {"branches", EVERY_CORE, AGAINST(BRANCHES, ADDITIONS), RETIRED},
    /* AAJ80: the substitute event counts on wrong paths too. */
    {"branch-misses", ONLY(NEHALEM), AGAINST(RANDOM, PREDICTABLE), WITHIN(0.45, 1.0, 0.01)},
    {"branch-misses", EVERY_CORE, AGAINST(RANDOM, PREDICTABLE), WITHIN(0.45, 0.6, 0.01)},

    /* AMD's generic loads are all accesses to the data cache, stores included. */
    {"L1-dcache-loads", AMD, AGAINST(LOADS, ADDITIONS), ACCESSES},
    {"L1-dcache-loads", EVERY_CORE, AGAINST(LOADS, STORES), ACCESSES},
    {"L1-dcache-stores", EVERY_CORE, AGAINST(STORES, LOADS), ACCESSES},
    {"dispatched-loads", ZEN, AGAINST(LOADS, STORES), ACCESSES, .spelling = "r0129"},
    {"dispatched-stores", ZEN, AGAINST(STORES, LOADS), ACCESSES, .spelling = "r0229"},
    {"L1-dcache-load-misses", EVERY_CORE, AGAINST(L2, L1), PREFETCHES(OWN_CACHE)},

    /* AMD's cache events describe the L2, whatever lies beyond it. */
    {"cache-references", AMD, AGAINST(L2, L1), PREFETCHES(OWN_CACHE)},
    {"cache-references", EVERY_CORE, AGAINST(LLC, BEFORE_LLC), PREFETCHES(OWN_CACHE)},
    {"cache-misses", AMD, AGAINST(MEMORY, L2), PREFETCHES(OWN_CACHE)},
    {"cache-misses", EVERY_CORE, AGAINST(MEMORY, LLC), PREFETCHES(SHARED_CACHE)},
    {"LLC-loads", AMD, AGAINST(L2, L1), PREFETCHES(OWN_CACHE)},
    {"LLC-loads", EVERY_CORE, AGAINST(LLC, BEFORE_LLC), PREFETCHES(OWN_CACHE)},
    HIT_FILTER(CORES(NEHALEM, WESTMERE), 0x1B7, 0x701),
    HIT_FILTER(CORES(SANDY_BRIDGE_EP, ICE_LAKE), 0x1B7, 0x3F803C0001),
    HIT_FILTER(CORES(GOLDEN_COVE, REDWOOD_COVE), 0x12A, 0x3F803C0001),
    HIT_FILTER(CORES(GOLDMONT, GOLDMONT_PLUS), 0x1B7, 0x40001),
    HIT_FILTER(ONLY(TREMONT), 0x1B7, 0x1F803C0001),
    HIT_FILTER(CORES(GRACEMONT, CRESTMONT), 0x1B7, 0x3F803C0001),
    {"LLC-load-misses", AMD, AGAINST(MEMORY, L2), PREFETCHES(OWN_CACHE)},
    {"LLC-load-misses", EVERY_CORE, AGAINST(MEMORY, LLC), PREFETCHES(SHARED_CACHE)},

    /* The largest TLBs could hold a sixteenth of the pages. */
    {"dTLB-load-misses", EVERY_CORE, AGAINST(MANY_PAGES, FEW_PAGES), WITHIN(0.9, 1.5, 0.01)},
};

/* Cores differ in how many slots they have and where they lose them, so these only ask for a sane count. */
static const struct answer fixed_counters[] = {
    INSTRUCTIONS,
    CLOCK("cycles", PER_CORE_TICK),
    CLOCK("ref-cycles", PER_TSC_TICK),
    {"slots", EVERY_CORE, AGAINST(MULTIPLIES, NOTHING), WITHIN(1.0, 64.0, 0.5)},
    {"topdown-bad-spec", EVERY_CORE, AGAINST(RANDOM, NOTHING), WITHIN(0.25, 256.0, 0.1), .spelling = "r0500"},
    {"topdown-fe-bound", EVERY_CORE, AGAINST(BRANCHES, NOTHING), WITHIN(0.25, 64.0, 0.1),
     .spelling = "r0600"},
    {"topdown-retiring", EVERY_CORE, AGAINST(ADDITIONS, NOTHING), WITHIN(0.9, 1.25, 0.1),
     .spelling = "r0700"},
};

static bool same_check(const struct answer *a, const struct answer *b)
{
    return strcmp(a->name, b->name) == 0 && a->unit == b->unit;
}

const struct answer *answer_for_event(unsigned index, enum core core)
{
    const struct answer *chosen = NULL;
    unsigned check = 0;
    for (const struct answer *row = events; row < events + LENGTH(events); row++) {
        check += row > events && !same_check(row, row - 1);
        if (check == index && !(chosen && core_within(core, chosen->cores)))
            chosen = row;
    }
    return chosen;
}

/* Every general counter can count instructions, as the first fixed one does. */
const struct answer *answer_for_counter(unsigned counter)
{
    unsigned row = is_fixed(counter) ? counter - FIXED_COUNTER_BASE : 0;
    return row < LENGTH(fixed_counters) ? &fixed_counters[row] : NULL;
}

static struct range scaled(const struct answer *answer, double low_units, double high_units)
{
    return (struct range){(uint64_t)(answer->low * low_units), (uint64_t)(answer->high * high_units)};
}

uint64_t answer_measure(const struct answer *answer, const struct benchmarks *benchmarks, struct probe *probe,
                        uint64_t distance, struct range *expected)
{
    const struct benchmark *benchmark = &benchmarks->all[answer->benchmark];
    struct probe_reading reading = probe_measure(probe, benchmark, distance);
    double ticks = (double)reading.ticks, additions;

    switch (answer->unit) {
    case PER_OPERATION:
    case PER_LATENCY:
        *expected = scaled(answer, OPERATIONS * (1 - benchmark->inner_share), OPERATIONS);
        break;
    case PER_ADDITION:
        additions = (double)max_u64(probe_measure(probe, &benchmarks->all[BENCHMARK_ADDITIONS], 0).count, 1);
        *expected = scaled(answer, additions, additions);
        break;
    case PER_TSC_TICK:
        *expected = scaled(answer, ticks, ticks);
        break;
    case PER_CORE_TICK:
        *expected = reading.clock_ratio > 0
                        ? scaled(answer, ticks * reading.clock_ratio, ticks * reading.clock_ratio)
                        : scaled(answer, ticks * SLOWEST_CLOCK, ticks * FASTEST_CLOCK);
        break;
    }
    return reading.count;
}
