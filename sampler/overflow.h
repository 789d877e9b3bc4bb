/* The NMI path. It takes no lock, allocates nothing, prints nothing and cannot fault. */
#pragma once

#include "sampler/session.h"

/* Points session->nmi at the cheapest handler that is right for the session as it is now. */
void overflow_choose_handler(struct bp_session *session);

/* Points it at one that leaves the PMU alone. */
void overflow_ignore(struct bp_session *session);

/* Lets an overflow that is on its way arrive. If it never does, its samples are counted as lost. */
void overflow_settle(struct bp_session *session);

/* The two halves of bp_tick(), for a caller that has paused the running counters itself. */
void overflow_tick(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp);
uint64_t overflow_next_tick(struct bp_session *session);
