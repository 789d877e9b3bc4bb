/* Adding events to a session, to count or to sample. */
#include "sampler/dump.h"
#include "sampler/pace.h"
#include "sampler/session.h"

static enum bp_status parse(struct bp_session *session, const char *events)
{
    struct counters *counters = &session->counters;
    struct event_tables tables = {counters->platform.event_tables, counters->platform.event_tables_size};
    struct text error = text_over(session->error, sizeof session->error);
    unsigned first = counters->list.count;

    if (session->prepared || session->regions)
        return session_fail(session, BP_ERR_USAGE, "events must be added before regions and the first start");
    if (!event_parse(&counters->list, events, &counters->pmu, tables, &error))
        return BP_ERR_EVENT;
    for (unsigned i = first; i < counters->list.count; i++) {
        struct event *event = &counters->list.events[i];
        if (event->refusal)
            return session_fail(session, BP_ERR_EVENT, "cannot count %s: %s", event->name, event->refusal);
        claim_try_event(&counters->claim, &counters->pmu, event);
    }
    return BP_OK;
}

event_set session_sampled_counters(const struct bp_session *session)
{
    event_set sampled = 0;
    for (const struct stream *stream = session->streams; stream < session->streams + session->stream_count;
         stream++)
        sampled |= stream_is_clock(session, stream) ? 0 : BIT64(stream->event);
    return sampled;
}

static bool schedule(struct bp_session *session, struct text error)
{
    struct counters *counters = &session->counters;
    event_set sampled = session_sampled_counters(session);
    struct resources available = counters->claim.free;
    if (sampled)
        available.counters &= ~counters->claim.keeper;
    return schedule_events(&counters->schedule, &counters->list, sampled, &counters->pmu, available, &error);
}

enum bp_status session_schedule(struct bp_session *session)
{
    return schedule(session, text_over(session->error, sizeof session->error)) ? BP_OK : BP_ERR_BUSY;
}

static enum bp_status add_stream(struct bp_session *session, unsigned index)
{
    const struct counters *counters = &session->counters;
    const struct event *event = &counters->list.events[index];
    bool clock = event->role == ROLE_CLOCK;

    if (event->unsupported)
        return session_fail(session, counters->claim.problem ? BP_ERR_NO_PMU : BP_ERR_EVENT,
                            "cannot sample %s: %s", event->name, event->unsupported);
    if (!clock && !counters->claim.lvtpc_free)
        return session_fail(session, BP_ERR_NO_PMU, "cannot sample %s: %s", event->name,
                            counters->claim.has_lvtpc ? "LVTPC belongs to someone else"
                                                      : "there is no APIC access");
    if (clock && bit_count(session_sampled_counters(session)) != session->stream_count)
        return session_fail(session, BP_ERR_EVENT, "cannot sample %s: the clock is sampled already",
                            event->name);
    if (session->stream_count == MAX_STREAMS)
        return session_fail(session, BP_ERR_BUSY, "at most %u events can be sampled at once", MAX_STREAMS);

    /* The jitter reaches one and a half times the mean. */
    struct stream stream = {
        .event = index,
        .rule = clock ? (struct period_rule){1, 1} : event_period_rule(event, &counters->pmu),
        .longest = min_u64(counters_longest_period(counters, index) / 8 * 5, SAMPLE_MAX_WEIGHT / 2),
        .asked = event->period ? event->period : session->sampling.period,
    };
    if (stream.asked > stream.longest)
        return session_fail(session, BP_ERR_USAGE, "the period of %s can be at most %lu here", event->name,
                            stream.longest);
    if (!stream.asked && (!session->sampling.frequency || session->sampling.frequency > PACE_MAX_HZ))
        return session_fail(session, BP_ERR_USAGE, "give a period, or a frequency of 1 to %u Hz",
                            PACE_MAX_HZ);
    pace_begin(session, &stream);
    session->streams[session->stream_count++] = stream;
    return BP_OK;
}

static enum bp_status add_ring(struct bp_session *session)
{
    size_t size = align_down(session->sampling.ring_bytes, sizeof(uint64_t));
    size_t least = 2 * pace_reserve(session->stream_count, session->sampling.stacks);
    if (size < least)
        return session_fail(session, BP_ERR_USAGE, "the ring must have at least %lu bytes", least);

    size_t slots = dump_slot_count(size / 4);
    char *memory = session_allocate(session, size + slots * sizeof(struct stack_slot), "the ring");
    if (!memory)
        return BP_ERR_MEMORY;
    session->ring = (struct ring){(struct sample *)memory, (struct sample *)memory, size};
    session->stack_slots = (struct stack_slot *)(memory + size);
    session->stack_slot_count = (uint32_t)slots;
    return BP_OK;
}

static enum bp_status add(struct bp_session *session, const char *events, bool sample)
{
    struct counters *counters = &session->counters;
    unsigned first = counters->list.count;
    unsigned streams = session->stream_count;

    enum bp_status status = parse(session, events);
    for (unsigned i = first; status == BP_OK && sample && i < counters->list.count; i++)
        status = add_stream(session, i);
    if (status == BP_OK)
        status = session_schedule(session);
    if (status == BP_OK && sample)
        status = add_ring(session);
    if (status == BP_OK || session->prepared)
        return status;

    /* What was there before has been placed once already, so this cannot fail and needs no message. */
    char unused[1];
    counters->list.count = first;
    session->stream_count = streams;
    schedule(session, text_over(unused, sizeof unused));
    return status;
}

enum bp_status bp_add(struct bp_session *session, const char *events)
{
    return add(session, events, false);
}

enum bp_status bp_sample(struct bp_session *session, const char *events, const struct bp_sampling *sampling)
{
    if (session->stream_count)
        return session_fail(session, BP_ERR_USAGE, "name all of a session's sampled events in one call");
    session->sampling = *sampling;
    session->random = (sampling->seed + 1) * UINT64_C(0x9E3779B97F4A7C15);
    return add(session, events, true);
}
