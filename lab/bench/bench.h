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
    const volatile uint64_t *nmis;

    struct code code;
    msr_journal journal;
    uint64_t runs, redone, disturbed; /* the last: runs kept although every attempt had a gap */
    bool counts_smis;
};

/* Fills in a result for each of the plan's metrics. Complains, unless it was the call that failed. */
enum status bench_measure(struct bench *bench, const struct point *point, struct result *results);

/* Core cycles a second of the TSC, over a short spin. 0 if cycles cannot be counted. */
double bench_frequency(struct bench *bench, bool *modelled);
