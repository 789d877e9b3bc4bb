/* Running a benchmark's passes, and reducing the runs to results. */
#pragma once

#include "lab/bench/msrs.h"
#include "lab/bench/plan.h"
#include "lab/bench/statistics.h"

struct bench {
    const struct bench_settings *settings;
    const struct pmu *pmu;
    struct plan plan;
    struct areas areas;

    /* Calls the code. False if it faulted or was stopped; `code` then says where things were. */
    bool (*call)(void *context, const void *entry);
    void *context;
    const volatile uint64_t *nmis; /* the CPU's count of them */

    struct bench_code code;
    msr_changes msr_changes;
    uint64_t runs, redone, disturbed; /* `disturbed` runs were kept although every attempt was too slow */
    bool counts_smis;
};

/* Starts with an empty plan. `platform` is the calling CPU's, and so is the count of NMIs. */
void bench_open(struct bench *bench, const struct bench_settings *settings, struct bp_platform platform,
                const volatile uint64_t *nmis);
void bench_close(struct bench *bench);

/* Fills in a result for each of the plan's metrics. Reports any failure but that of `call`. */
enum status bench_measure(struct bench *bench, const struct point *point, struct result *results);

/* Core cycles a second of the TSC, over a short spin. 0 if cycles cannot be counted. */
double bench_frequency(struct bench *bench, bool *modelled);
