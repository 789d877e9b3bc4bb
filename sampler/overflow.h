/* The NMI path. It takes no lock, allocates nothing, prints nothing and cannot fault. */
#pragma once

#include "sampler/session.h"

/* Points session->nmi at the cheapest handler that is right for the session as it is now. */
void overflow_choose_handler(struct bp_session *session);

/* Points it at one that leaves the PMU alone. */
void overflow_ignore(struct bp_session *session);

/* Lets an overflow that is on its way arrive. If it never does, its samples are counted as lost. */
void overflow_settle(struct bp_session *session);

/* For a tick, with the counters stopped: one sample of the clock, and whatever has overflowed meanwhile. */
void overflow_sample_clock(struct bp_session *session, struct stream *clock, uintptr_t ip, uintptr_t sp,
                           uintptr_t fp);
void overflow_serve_stopped(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp);
