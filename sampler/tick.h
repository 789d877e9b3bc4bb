/* The two halves of bp_tick(), for a caller that has paused the running counters itself. */
#pragma once

#include "sampler/session.h"

void tick_now(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp);

/* In nanoseconds; 0 if the session needs no ticks. */
uint64_t tick_next(struct bp_session *session);

/* The same for a timer that also drives other CPUs' sessions: often enough for each, whatever this one's
 * state. */
uint64_t tick_next_shared(struct bp_session *session);
