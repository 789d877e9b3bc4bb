/* One event alone on the PMU, programmed by the usual driver, and what it counts in a benchmark. */
#pragma once

#include "lab/verify/nmi/pmi_log.h"
#include "lab/verify/verify.h"
#include "sampler/raw.h"

#define ANY_COUNTER UINT64_MAX
#define PROBE_RUNS  5U /* their median outvotes a cold start and an SMI */

enum probe_state {
    PROBE_READY,
    PROBE_ABSENT,  /* this core has no such event, or not on that counter */
    PROBE_TAKEN,   /* it would need a register that someone else owns */
    PROBE_REFUSED, /* by the hardware, which should have had it */
};

struct probe {
    struct cpu *cpu;
    struct bp_session *session;
    struct event event; /* the session's only one */
    struct pmi_log pmis;
    enum probe_state state;
    const char *problem; /* unless it is ready */
    bool modelled, can_interrupt;
    _Alignas(16) char memory[BP_SESSION_BYTES];
};

struct probe_reading {
    uint64_t count;
    uint64_t ticks;     /* of the TSC */
    double clock_ratio; /* core cycles to a tick, by APERF and MPERF; 0 where there are none */
};

/* Takes event number `index` of the list `events`, and puts it on one of `counters`. Look at `state` next. */
struct probe *probe_open(const struct rig *rig, const char *events, unsigned index, counter_set counters);
void probe_close(struct probe *probe);

/* The median of PROBE_RUNS runs, each starting `distance` events short of overflow, as for raw_arm(). */
struct probe_reading probe_measure(struct probe *probe, const struct benchmark *benchmark, uint64_t distance);
