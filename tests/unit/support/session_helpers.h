/* A library session on the fake PMU, used as a kernel would. Each function fails the test on an error. */
#pragma once

#include "include/bareperf.h"
#include "lib/profile/profile.h"
#include "tests/unit/fake/pmu.h"
#include "tests/unit/support/event_helpers.h"

#define RING_BYTES (1U << 16)

/* By its code, as ZX-C has no event of that name. It goes on a fixed counter where there is one. */
#define INSTRUCTIONS "r00c0"

/* Resets the fake to each model in turn. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `model` is declared here */
#define for_each_model(model)                                                                                \
    for (const struct fake_model *model = fake_models; model->name && (fake_reset(model->name), 1); model++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* As assert_in_range(), but it names the model and the injection point, which a loop would otherwise hide. */
#define assert_between(value, least, most) check_between(value, least, most, #value, __FILE__, __LINE__)
#define assert_exactly(value, expected)    assert_between(value, expected, expected)
void check_between(uint64_t value, uint64_t least, uint64_t most, const char *text, const char *file,
                   int line);

/* The kernel around the session. */
struct fake_kernel {
    struct bp_session *session;
    uintptr_t ip, sp, fp;              /* where NMIs and ticks interrupt it */
    bool ticks_in_nmi;                 /* its timer is an NMI, so each one calls bp_tick() too */
    uint64_t answers[BP_NMI_LATE + 1]; /* how often bp_nmi() gave each */
    struct fake_registers found;       /* before bp_create() */
};

extern struct fake_kernel kernel;

/* Each replaces the session before it. The last two add `events`, and do not start. */
struct bp_session *new_session(void);
struct bp_session *new_counting_session(const char *events);
struct bp_session *new_sampling_session(const char *events, struct bp_sampling sampling);

void assert_ok(enum bp_status status);

struct bp_count read_count(unsigned event);

/* Runs `instructions`, with a tick after each `interval` of them. */
void run_with_ticks(uint64_t instructions, uint64_t interval);

/* What bp_dump() writes, read back. Valid until the next call. */
const struct profile *dump_profile(void);

/* Destroys the session, and checks that every register is as it was found. */
void assert_restores_registers(void);
