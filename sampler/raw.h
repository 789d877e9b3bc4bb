/* For code that measures with the registers themselves, and uses a session only to claim and program them. */
#pragma once

#include "sampler/session.h"

struct raw_counter {
    uint32_t pmc;  /* the index for RDPMC */
    uint64_t mask; /* its width */
};

/* One write of `on` or `off` to `msr` starts or stops all the session's counters. */
struct raw_switch {
    uint32_t msr; /* 0 if this PMU has no global control */
    uint64_t on, off;
};

/*
 * Programs one pass of a session that is never started, with no calibration. The counters are left stopped if
 * there is a switch, and running if not. Call raw_unload() afterwards, even if this fails.
 */
enum bp_status raw_load(struct bp_session *session, unsigned pass);

/* Stops the counters, and gives the registers back. Does nothing if they are not loaded. */
void raw_unload(struct bp_session *session);

/* For the rest, the event is on a counter: by raw_load(), or by session_prepare(). */

struct raw_counter raw_counter(const struct bp_session *session, unsigned event);
struct raw_switch raw_switch(const struct bp_session *session);

/* While stopped, restarts the count from 0, `distance` events short of overflow. 0 means as far as can be. */
void raw_arm(struct bp_session *session, unsigned event, uint64_t distance);

/* The count since raw_arm(), less the calibrated cost of one start and stop. */
uint64_t raw_read(const struct bp_session *session, unsigned event);
