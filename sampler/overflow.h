/* The NMI path. It takes no lock, allocates nothing, prints nothing and cannot fault. */
#pragma once

#include "sampler/private.h"

/* Context: any. Points session->nmi at the cheapest handler that is right for the session as it is now. */
void overflow_choose_handler(struct bp_session *session);

/* For calibration: the handlers that it chooses between. The second is NULL if it can never suit this
 * session. */
direct_nmi_handler *overflow_general_handler(void);
direct_nmi_handler *overflow_one_event_handler(const struct bp_session *session);

/* Points it at one that leaves the PMU alone. */
void overflow_ignore(struct bp_session *session);

/* With the counters stopped, waits for an overflow NMI that is on its way. If none comes, its samples are
 * counted as lost. */
void overflow_settle(struct bp_session *session);

/*
 * Context: NMI or tick, with the counters stopped. One sample, from a source other than a counter's overflow.
 * `details` may be NULL. Those of its fields that the session's `sample_fields` lacks are left out.
 */
void overflow_add_sample(struct bp_session *session, struct stream *stream, uintptr_t ip, uintptr_t sp,
                         uintptr_t fp, const struct sample_details *details);

/* Context: NMI or tick, with the counters stopped. Serves any counter that has overflowed and still waits. */
void overflow_serve_stopped(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp);
