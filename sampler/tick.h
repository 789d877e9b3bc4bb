/* The two halves of bp_tick(), for a caller that has paused the running counters itself. Context: NMI. */
#pragma once

#include "sampler/session.h"

/* Samples cpu-clock if that is due, and gives the counters to the next pass if this one has had its turn. */
void tick_now(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp);

/* Nanoseconds until the session wants the next tick; 0 if it needs none. */
uint64_t tick_next(struct bp_session *session);

/* The same for a timer that also drives other CPUs' sessions. It is fast enough for each of them. */
uint64_t tick_next_shared(struct bp_session *session);
