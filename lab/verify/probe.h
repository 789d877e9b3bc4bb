/* One event alone on the PMU, programmed by the same driver as any other, and what it counts in a benchmark.
 */
#pragma once

#include "lab/verify/verify.h"
#include "sampler/session.h"

#define ANY_COUNTER UINT64_MAX
#define PROBE_RUNS  5U /* their median outvotes a cold start and an SMI */

enum probe_state {
    PROBE_READY,
    PROBE_ABSENT,  /* this core has no such event, or not on that counter */
    PROBE_TAKEN,   /* it would need a register that someone else owns */
    PROBE_REFUSED, /* by the hardware, which should have had it */
};

struct probe {
    /* First, as cpu_set_direct_nmi() wants it. */
    enum bp_nmi (*nmi)(struct probe *probe, uintptr_t ip, uintptr_t sp, uintptr_t fp);
    volatile uint64_t pmis;
    volatile uintptr_t pmi_ip; /* where the last one landed */

    struct cpu *cpu;
    struct bp_session *session;
    const struct event *event;
    enum probe_state state;
    const char *problem; /* unless it is ready */
    bool modelled, can_interrupt;
    _Alignas(16) char memory[BP_SESSION_BYTES];
};

struct reading {
    uint64_t count;
    uint64_t ticks;     /* of the TSC */
    double clock_ratio; /* core cycles to a tick, by APERF and MPERF; 0 where there are none */
};

/* Takes event number `index` of the list `events`, and puts it on one of `counters`. Look at `state` next. */
struct probe *probe_open(const struct rig *rig, const char *events, unsigned index, counter_set counters);
void probe_close(struct probe *probe);

/* Starts the count afresh, `distance` events short of overflow; with 0, as far from it as can be. */
void probe_arm(struct probe *probe, uint64_t distance);

/* The median of PROBE_RUNS runs, each armed with `distance`. */
struct reading probe_measure(struct probe *probe, const struct benchmark *benchmark, uint64_t distance);
