#include "sampler/raw.h"

#include "sampler/private.h"

enum bp_status raw_load(struct bp_session *session, unsigned pass)
{
    struct counters *counters = &session->counters;
    struct text error = session_error(session);
    session_choose_pass(session, pass);
    if (!counters_enter(counters, &error))
        return BP_ERR_HARDWARE;
    if (!counters->global_control)
        counters_start(counters);
    return BP_OK;
}

void raw_unload(struct bp_session *session)
{
    struct counters *counters = &session->counters;
    if (counters->state == COUNTERS_UNLOADED)
        return;
    /* The caller's code may have faulted between its two writes to the switch. */
    counters_enable(counters, counters->global_control, false);
    counters_leave(counters);
}

struct raw_counter raw_counter(const struct bp_session *session, unsigned event)
{
    const struct event_count *count = &session->counters.counts[event];
    return (struct raw_counter){count->pmc, count->mask};
}

struct raw_switch raw_switch(const struct bp_session *session)
{
    const struct counters *counters = &session->counters;
    return (struct raw_switch){counters->global_control, counters->global_on, counters->global_off};
}

void raw_arm(struct bp_session *session, unsigned event, uint64_t distance)
{
    struct counters *counters = &session->counters;
    struct event_count *count = &counters->counts[event];

    /* An overflow whose PMI never came is still flagged. */
    if (counters->global_control)
        counters_acknowledge(counters, count->bit);
    count->at_overflow = distance ? distance : counters_counting_distance(counters, event);
    count_arm(count, count->at_overflow);
}

uint64_t raw_read(const struct bp_session *session, unsigned event)
{
    uint64_t gross = counters_gross(&session->counters, event);
    return gross - min_u64(session->counters.counts[event].leak.window[WINDOW_START_STOP], gross);
}
