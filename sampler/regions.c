/* A session's regions. Their bookkeeping runs with the counters stopped, so a call adds a small, known count.
 */
#include "sampler/private.h"
#include "sampler/visits.h"

_Static_assert(sizeof(struct bp_region) + sizeof(struct histogram) + BP_MAX_NESTING * sizeof(uint64_t) + 64 <=
                   BP_REGION_BYTES,
               "raise BP_REGION_BYTES");

static bool make_visits(struct bp_session *session)
{
    session->visits =
        session_allocate(session, visits_bytes(session->counters.list.count), "nesting regions");
    if (session->visits)
        session->visits->depth = 0;
    return session->visits;
}

struct bp_region *bp_region(struct bp_session *session, const char *name)
{
    const unsigned events = session->counters.list.count;
    if (text_length(name) >= REGION_NAME_SIZE || session->counters.schedule.count > 1) {
        session_fail(session, BP_ERR_USAGE,
                     "a region needs a name of under %u bytes, and a counter for each event",
                     REGION_NAME_SIZE);
        return NULL;
    }
    struct bp_region **link = region_find(&session->regions, name);
    if (*link)
        return *link;
    void *memory = session->visits || make_visits(session)
                       ? session_allocate(session, region_bytes(events), name)
                       : NULL;
    *link = memory ? region_create(memory, name, events) : NULL;
    return *link;
}

static uint64_t net_count(const void *counters, unsigned event)
{
    return counters_gross(counters, event) - counters_leaked(counters, event);
}

static void begin(struct bp_session *session, void *region)
{
    visit_begin(session->visits, region,
                &(struct visit_counts){net_count, &session->counters, session_supported_events(session)});
}

static void end(struct bp_session *session, void *region)
{
    visit_end(session->visits, region,
              &(struct visit_counts){net_count, &session->counters, session_supported_events(session)});
}

void bp_region_begin(struct bp_session *session, struct bp_region *region)
{
    session_pause(session, region, begin);
}

void bp_region_end(struct bp_session *session, struct bp_region *region)
{
    session_pause(session, region, end);
}
