/* What a benchmark measures, and in which passes. */
#pragma once

#include "lab/bench/emit.h"
#include "lib/base/bits.h"
#include "lib/job/nanobench_files.h"
#include "sampler/session.h"

/* One line of the output. */
struct metric {
    char label[LABEL_SIZE];
    const char *absent; /* why it cannot be counted here */
    bool modelled;
};

/* What is measured in the same runs: one pass of a session, or else one source. */
struct measurement {
    struct bp_session *session; /* NULL for the TSC or an MSR */
    unsigned pass;
    struct source source;
    struct msr_writes writes;
    unsigned count;
    struct {
        unsigned event, metric;
    } outputs[MAX_SOURCES];
};

struct plan {
    struct bp_platform platform; /* with no APIC, so that no counter interrupts */
    VECTOR(struct metric) metrics;
    VECTOR(struct measurement) measurements;
    VECTOR(struct bp_session *) sessions;
};

/* Each appends its metrics to the plan. */
enum status plan_add_fixed_counters(struct plan *plan);
enum status plan_add_events(struct plan *plan, const char *events);
enum status plan_add_event_file(struct plan *plan, const file_entries *entries);
enum status plan_add_msr_file(struct plan *plan, const file_entries *entries);

/* A session with no events, which the plan owns. */
struct bp_session *plan_session(struct plan *plan);

void plan_free(struct plan *plan);
