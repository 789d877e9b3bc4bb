/* Starting and stopping: the calls whose own instructions the counters see. */
#include "sampler/private.h"

/* NOLINTBEGIN(misc-no-recursion): it recurses once, after preparing */
static __attribute__((noinline)) enum bp_status start_slowly(struct bp_session *session)
{
    if (session->counters.state != COUNTERS_UNLOADED) {
        counters_start(&session->counters);
        return BP_OK;
    }
    if (session->prepared)
        return session_fail(session, BP_ERR_USAGE, "the session is saved or destroyed");
    enum bp_status status = session_prepare(session, NULL);
    /* A tail jump, so that the first window is no longer than the others. */
    return status == BP_OK ? bp_start(session) : status;
}

__attribute__((noinline)) enum bp_status bp_start(struct bp_session *session)
{
    if (__builtin_expect(session->counters.state != COUNTERS_STOPPED_GLOBALLY, 0))
        return start_slowly(session);
    counters_start_globally(&session->counters);
    return BP_OK;
}

/* NOLINTEND(misc-no-recursion) */

void bp_stop(struct bp_session *session)
{
    counters_stop(&session->counters);
}

void session_pause(struct bp_session *session, void *argument, void (*work)(struct bp_session *, void *))
{
    if (!counters_running(&session->counters)) {
        work(session, argument);
        return;
    }
    counters_stop(&session->counters);
    session->counters.pauses++;
    work(session, argument);
    counters_start(&session->counters);
}
