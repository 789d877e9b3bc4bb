#include "sampler/overflow.h"

#include "lib/scale.h"
#include "pmu/registers.h"
#include "sampler/pace.h"

#define INLINE static inline __attribute__((always_inline))

#define ROTATION_NS 4000000U /* the mean time that a pass stays on the counters */
#define LATE_NMI_US 50U      /* how long Linux waits for AMD's */
#define MAX_ROUNDS  1000U    /* throttling ends a storm long before; this is for a stuck status bit */

/* Below this a counter could overflow again before LVTPC is unmasked, which only a reread notices. */
#define SAFE_DISTANCE 2000U

/* Each frame must lie above the last, inside the stack, so garbage in RBP can neither fault nor loop. */
INLINE uint64_t *walk_stack(const struct bp_session *session, uint64_t *out, uintptr_t sp, uintptr_t fp)
{
    uintptr_t last = session->stack_last;
    if (sp < session->stack_low || sp > last)
        return out;
    out[0] = ((const uint64_t *)sp)[0];
    out[1] = ((const uint64_t *)sp)[1];
    out += STACK_TOP_WORDS;
    for (const uint64_t *end = out + BP_MAX_DEPTH; fp >= sp && fp <= last && out < end;) {
        const uint64_t *frame = (const uint64_t *)fp;
        *out++ = frame[1];
        sp = fp + 2 * sizeof(uint64_t);
        fp = frame[0];
    }
    return out;
}

INLINE void take_sample(struct bp_session *session, struct stream *stream, uint64_t now, uintptr_t ip,
                        uintptr_t sp, uintptr_t fp, bool stacks)
{
    struct sample *sample = session->ring.head;
    sample->tsc = now;
    sample->ip = ip;
    uint64_t *end = stacks ? walk_stack(session, sample->stack, sp, fp) : sample->stack;
    sample->header = stream->header + (uint64_t)(end - sample->stack);
    session->ring.head = (struct sample *)end;
    if (__builtin_expect(--stream->countdown == 0, 0))
        pace_review(session, stream);
}

static enum bp_nmi handle_idle(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
    (void)ip, (void)sp, (void)fp;
    if (!session->late_nmis)
        return BP_NMI_FOREIGN;
    session->late_nmis--;
    return BP_NMI_LATE;
}

/* Another owner's PMI masks the LVTPC that we share. */
static __attribute__((noinline, cold)) enum bp_nmi no_overflow(struct bp_session *session)
{
    const struct bp_platform *platform = &session->counters.platform;
    if (platform->apic_read(platform->context, APIC_LVTPC) & LVT_MASKED)
        counters_unmask(&session->counters);
    return handle_idle(session, 0, 0, 0);
}

/*
 * One sampled event and nothing else of ours counting. The counter's own top bit says whether it overflowed,
 * and its value is the skid, so the status register is not read; and with nothing else to disturb, nothing is
 * paused.
 */
INLINE enum bp_nmi handle_one(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp,
                              bool stacks, bool acknowledge, bool unmask_early)
{
    struct counters *counters = &session->counters;
    struct tally *tally = &counters->tallies[0];
    struct stream *stream = &session->streams[0];

    uint64_t skid = pmc_read(tally->pmc);
    if (skid & tally->top_bit)
        return no_overflow(session);
    tally->at_overflow += skid;
    uint64_t now = tsc_read();
    take_sample(session, stream, now, ip, sp, fp, stacks);

    if (unmask_early)
        counters_unmask(counters);
    if (acknowledge)
        msr_write(counters->pmu.global_ack, counters->in_use);
    uint64_t distance = pace_draw(session, stream);
    tally->at_overflow += distance;
    msr_write(tally->msr, -distance & tally->mask);
    if (!unmask_early)
        counters_unmask(counters);
    session->cost_ticks += tsc_read() - now;
    return BP_NMI_SERVED;
}

#define ONE_EVENT_HANDLER(name, stacks, acknowledge, unmask_early)                                           \
    static enum bp_nmi name(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp)            \
    {                                                                                                        \
        return handle_one(session, ip, sp, fp, stacks, acknowledge, unmask_early);                           \
    }

ONE_EVENT_HANDLER(handle_flat_early, false, true, true)
ONE_EVENT_HANDLER(handle_flat_late, false, true, false)
ONE_EVENT_HANDLER(handle_flat_no_status, false, false, true)
ONE_EVENT_HANDLER(handle_stack_early, true, true, true)
ONE_EVENT_HANDLER(handle_stack_late, true, true, false)
ONE_EVENT_HANDLER(handle_stack_no_status, true, false, true)

struct interrupted {
    uint64_t tsc;
    uintptr_t ip, sp, fp;
};

/* The counters are halted. Returns how many were served. */
INLINE unsigned serve(struct bp_session *session, counter_set overflowed, const struct interrupted *at)
{
    struct counters *counters = &session->counters;
    unsigned served = 0;

    counters_acknowledge(counters, overflowed);
    for_each_bit (counter, overflowed) {
        unsigned event = counters->event_on[counter];
        uint64_t distance;
        if (counters->sampled & BIT64(event)) {
            struct stream *stream = &session->streams[session->stream_of[event]];
            take_sample(session, stream, at->tsc, at->ip, at->sp, at->fp, session->sampling.stacks);
            distance = pace_draw_by_rule(session, stream);
        } else {
            distance = counters_counting_distance(counters, event);
        }
        counters_rearm(counters, event, distance);
        served++;
    }
    return served;
}

/* Any session: pauses our counters, serves every overflow, and unmasks in the order that this core needs. */
static enum bp_nmi handle_any(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
    struct counters *counters = &session->counters;
    if (session->ticking)
        return BP_NMI_LATE;
    bool running = counters_running(counters);
    if (running)
        counters_halt(counters);

    struct interrupted at = {tsc_read(), ip, sp, fp};
    enum unmask_order order = counters->pmu.unmask;
    counter_set overflowed = counters_overflowed(counters);
    if (!overflowed) {
        if (running)
            counters_release(counters);
        return no_overflow(session);
    }

    unsigned served = 0;
    for (unsigned round = 0; round < MAX_ROUNDS; round++) {
        if (order == UNMASK_EARLY)
            counters_unmask(counters);
        served += serve(session, overflowed, &at);
        if (order == UNMASK_MID)
            counters_unmask(counters);
        uint64_t now = tsc_read();
        session->cost_ticks += now - at.tsc;
        at.tsc = now;
        if (running)
            counters_release(counters);
        if (order == UNMASK_LATE)
            counters_unmask(counters);

        /* An overflow while LVTPC was masked raised no PMI, and would otherwise wait for ever. */
        overflowed = counters->global_control ? counters_overflowed(counters) : 0;
        if (!overflowed)
            break;
        if (running)
            counters_halt(counters);
    }
    if (overflowed && running)
        counters_release(counters);
    if (served > 1)
        session->late_nmis = served - 1;
    return BP_NMI_SERVED;
}

static bool suits_one_event_handler(const struct bp_session *session)
{
    const struct counters *counters = &session->counters;
    const struct stream *stream = &session->streams[0];
    return counters->loaded == 1 && counters->sampled == 1 && counters->schedule.count == 1 &&
           stream->shortest >= SAFE_DISTANCE && stream->rule.multiple == 1 && !counters->tallies[0].paired;
}

void overflow_choose_handler(struct bp_session *session)
{
    const struct counters *counters = &session->counters;
    bool stacks = session->sampling.stacks;

    if (!counters->loaded || !counters->claim.lvtpc_free)
        session->nmi = handle_idle;
    else if (!suits_one_event_handler(session))
        session->nmi = handle_any;
    else if (!counters->global_control)
        session->nmi = stacks ? handle_stack_no_status : handle_flat_no_status;
    else if (counters->pmu.unmask == UNMASK_EARLY)
        session->nmi = stacks ? handle_stack_early : handle_flat_early;
    else
        session->nmi = stacks ? handle_stack_late : handle_flat_late;
}

void overflow_ignore(struct bp_session *session)
{
    session->nmi = handle_idle;
}

void overflow_settle(struct bp_session *session)
{
    struct counters *counters = &session->counters;
    if (!counters->sampled || !counters->loaded)
        return;
    uint64_t began = tsc_read();
    uint64_t patience = counters->platform.tsc_hz / 1000000 * LATE_NMI_US;
    counter_set overflowed;
    while ((overflowed = counters_overflowed(counters)) && tsc_read() - began < patience)
        ;
    for_each_bit (counter, overflowed) {
        unsigned event = counters->event_on[counter];
        const struct tally *tally = &counters->tallies[event];
        struct stream *stream = &session->streams[session->stream_of[event]];
        if (counters->sampled & BIT64(event))
            stream->lost += (pmc_read(tally->pmc) & tally->mask) / stream->period;
        session->late_nmis++;
    }
}

enum bp_nmi bp_nmi(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
    return session->nmi(session, ip, sp, fp);
}

static struct stream *clock_stream(struct bp_session *session)
{
    for (unsigned i = 0; i < session->stream_count; i++)
        if (stream_is_clock(session, &session->streams[i]))
            return &session->streams[i];
    return NULL;
}

/* Our NMI stands aside meanwhile, so what has overflowed is served here. */
static void sample_and_rotate(struct bp_session *session, struct stream *clock, const struct interrupted *at)
{
    struct counters *counters = &session->counters;
    if (clock) {
        clock->clock_covered = counters_gross(counters, clock->event);
        take_sample(session, clock, at->tsc, at->ip, at->sp, at->fp, session->sampling.stacks);
    }
    counter_set overflowed = counters_overflowed(counters);
    if (overflowed) {
        session->late_nmis += serve(session, overflowed, at);
        if (counters->claim.lvtpc_free)
            counters_unmask(counters);
    }
    uint64_t shortest_stay = counters->platform.tsc_hz / (NS_PER_SECOND / ROTATION_NS) / 4;
    if (counters->schedule.count > 1 && counters->ticks - counters->pass_began_ticks >= shortest_stay)
        counters_rotate(counters);
}

void overflow_tick(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
    struct interrupted at = {tsc_read(), ip, sp, fp};
    session->ticking = true;
    sample_and_rotate(session, clock_stream(session), &at);
    session->ticking = false;
    session->cost_ticks += tsc_read() - at.tsc;
}

uint64_t overflow_next_tick(struct bp_session *session)
{
    struct stream *clock = clock_stream(session);
    if (clock)
        return pace_draw(session, clock);
    /* Jittered, so that no event keeps meeting the same phase of a periodic program. */
    return session->counters.schedule.count > 1
               ? ROTATION_NS / 2 + random_below(&session->random, ROTATION_NS)
               : 0;
}

static void tick_paused(struct bp_session *session, void *argument)
{
    const struct interrupted *at = argument;
    overflow_tick(session, at->ip, at->sp, at->fp);
}

uint64_t bp_tick(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
    if (counters_running(&session->counters))
        session_pause(session, &(struct interrupted){0, ip, sp, fp}, tick_paused);
    return overflow_next_tick(session);
}
