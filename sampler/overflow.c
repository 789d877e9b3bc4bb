#include "sampler/overflow.h"

#include "sampler/pace.h"

#define INLINE static inline __attribute__((always_inline))

#define LATE_NMI_US 50U   /* how long Linux waits for AMD's */
#define MAX_ROUNDS  1000U /* throttling ends a storm long before; this is for a stuck status bit */

/* Below this a counter could overflow again before LVTPC is unmasked, which only a reread notices. */
#define SAFE_DISTANCE 2000U

/*
 * Each frame must lie above the last, inside the stack, so garbage in RBP can neither fault nor loop. Returns
 * the number of words stored.
 */
INLINE size_t walk_stack(const struct bp_session *session, uint64_t *out, uintptr_t sp, uintptr_t fp)
{
    uintptr_t last = session->stack_last;
    if (sp < session->stack_low || sp > last)
        return 0;
    out[0] = ((const uint64_t *)sp)[0];
    out[1] = ((const uint64_t *)sp)[1];
    if (fp < sp || fp > last)
        return STACK_TOP_WORDS;

    /* Ten instructions a frame. The compiler's loop has thirteen, which is most of what a stack costs. */
    uint64_t *end = out + STACK_TOP_WORDS + BP_MAX_DEPTH;
    ptrdiff_t left = -(ptrdiff_t)BP_MAX_DEPTH;
    uintptr_t scratch;
    __asm__ volatile("1: mov 8(%[fp]), %[scratch]\n"
                     "   mov %[scratch], (%[end], %[left], 8)\n"
                     "   inc %[left]\n"
                     "   jz 2f\n"
                     "   mov %[fp], %[scratch]\n"
                     "   mov (%[fp]), %[fp]\n"
                     "   cmp %[scratch], %[fp]\n"
                     "   jbe 2f\n"
                     "   cmp %[last], %[fp]\n"
                     "   jbe 1b\n"
                     "2:"
                     : [fp] "+&r"(fp), [left] "+&r"(left), [scratch] "=&r"(scratch)
                     : [end] "r"(end), [last] "r"(last)
                     : "memory");
    return (size_t)(STACK_TOP_WORDS + BP_MAX_DEPTH + left);
}

/* Fills in the ring's next sample, whose time the caller has set. */
INLINE void take_sample(struct bp_session *session, struct stream *stream, uintptr_t ip, uintptr_t sp,
                        uintptr_t fp, bool stacks)
{
    struct sample *sample = session->ring.head;
    sample->ip = ip;
    size_t words = stacks ? walk_stack(session, sample->stack, sp, fp) : 0;
    sample->header = stream->header + words;
    session->ring.head = (struct sample *)&sample->stack[words];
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
                              bool stacks, bool unmask_early)
{
    struct counters *counters = &session->counters;
    struct tally *tally = &counters->tallies[0];
    struct stream *stream = &session->streams[0];

    uint64_t skid = pmc_read(tally->pmc);
    if (skid & tally->top_bit)
        return no_overflow(session);
    tally->at_overflow += skid;
    tsc_store_and_subtract(&session->ring.head->tsc, &session->cost_ticks);
    take_sample(session, stream, ip, sp, fp, stacks);

    if (unmask_early)
        counters_unmask(counters);
    if (!unmask_early || counters->global_control)
        msr_write_from(counters->pmu.global_ack, &counters->in_use);
    uint64_t distance = pace_draw(session, stream);
    tally->at_overflow += distance;
    msr_write(tally->msr, -distance & tally->mask);
    /* AMD does not mask it. Xen does on its behalf, but has no PerfMonV2. */
    if (!unmask_early && counters->pmu.kind != PMU_AMD_V2)
        counters_unmask(counters);
    tsc_add_to(&session->cost_ticks);
    return BP_NMI_SERVED;
}

#define ONE_EVENT_HANDLER(name, stacks, unmask_early)                                                        \
    static enum bp_nmi name(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp)            \
    {                                                                                                        \
        return handle_one(session, ip, sp, fp, stacks, unmask_early);                                        \
    }

ONE_EVENT_HANDLER(handle_flat_early, false, true)
ONE_EVENT_HANDLER(handle_flat_late, false, false)
ONE_EVENT_HANDLER(handle_stack_early, true, true)
ONE_EVENT_HANDLER(handle_stack_late, true, false)

/* Where a sample was taken. */
struct interrupted {
    uint64_t tsc;
    uintptr_t ip, sp, fp;
};

INLINE void take_any_sample(struct bp_session *session, struct stream *stream, const struct interrupted *at)
{
    session->ring.head->tsc = at->tsc;
    take_sample(session, stream, at->ip, at->sp, at->fp, session->sampling.stacks);
}

/* Out of line, or its operands are prepared on the way to every sample. */
static __attribute__((noinline, cold)) uint64_t counting_distance(struct counters *counters,
                                                                  const struct tally *tally)
{
    return counters_counting_distance(counters, (unsigned)(tally - counters->tallies));
}

/* The counters are halted. One NMI was for the first overflow; the others may each still send their own. */
INLINE void serve(struct bp_session *session, counter_set overflowed, const struct interrupted *at,
                  bool global)
{
    struct counters *counters = &session->counters;
    if (global)
        counters_acknowledge(counters, overflowed);
    for (;; session->late_nmis++) {
        struct tally *tally = counters->tally_on[__builtin_ctzll(overflowed)];
        struct stream *stream = tally->stream;
        if (stream)
            take_any_sample(session, stream, at);
        tally_rearm(tally, stream ? pace_draw_by_rule(session, stream) : counting_distance(counters, tally));
        overflowed &= overflowed - 1;
        if (!overflowed)
            return;
    }
}

/* Any session: pauses our counters, serves every overflow, and unmasks in the order that this core needs. */
INLINE enum bp_nmi handle_many(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp,
                               bool global)
{
    struct counters *counters = &session->counters;
    struct interrupted at = {.ip = ip, .sp = sp, .fp = fp};
    bool running = counters->state == (global ? COUNTERS_RUNNING_GLOBALLY : COUNTERS_RUNNING_SINGLY);
    if (running)
        counters_enable(counters, global, false);
    counter_set overflowed = counters_overflowed(counters, global);
    if (__builtin_expect(!overflowed, 0)) {
        if (running)
            counters_enable(counters, global, true);
        return no_overflow(session);
    }

    session->late_nmis = 0;
    for (;;) {
        tsc_store_and_subtract(&at.tsc, &session->cost_ticks);
        if (!global || counters->pmu.unmask == UNMASK_EARLY)
            counters_unmask(counters);
        serve(session, overflowed, &at, global);
        if (global && counters->pmu.unmask == UNMASK_MID)
            counters_unmask(counters);
        tsc_add_to(&session->cost_ticks);
        if (running)
            counters_enable(counters, global, true);
        if (global && counters->pmu.unmask == UNMASK_LATE)
            counters_unmask(counters);

        /* An overflow while LVTPC was masked raised no PMI, and would otherwise wait for ever. */
        overflowed = global ? counters_overflowed(counters, true) : 0;
        if (__builtin_expect(!overflowed, 1) || ++session->late_nmis > MAX_ROUNDS)
            return BP_NMI_SERVED;
        if (running)
            counters_enable(counters, true, false);
    }
}

static enum bp_nmi handle_many_globally(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
    return handle_many(session, ip, sp, fp, true);
}

static enum bp_nmi handle_many_singly(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
    return handle_many(session, ip, sp, fp, false);
}

/* While a tick is changing what the handlers use. It serves the overflow itself. */
static enum bp_nmi handle_later(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
    (void)session, (void)ip, (void)sp, (void)fp;
    return BP_NMI_LATE;
}

static bool suits_one_event_handler(const struct bp_session *session)
{
    const struct counters *counters = &session->counters;
    const struct stream *stream = &session->streams[0];
    return counters->loaded == 1 && counters->tallies[0].stream && counters->schedule.count == 1 &&
           stream->shortest >= SAFE_DISTANCE && stream->rule.multiple == 1 && !counters->tallies[0].paired;
}

void overflow_choose_handler(struct bp_session *session)
{
    const struct counters *counters = &session->counters;
    bool stacks = session->sampling.stacks;

    if (session->ticking)
        session->nmi = handle_later;
    else if (!counters->loaded || !counters->claim.lvtpc_free)
        session->nmi = handle_idle;
    else if (!suits_one_event_handler(session))
        session->nmi = counters->global_control ? handle_many_globally : handle_many_singly;
    else if (counters->pmu.kind != PMU_AMD_V2 &&
             (!counters->global_control || counters->pmu.unmask == UNMASK_EARLY))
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
    if (!session->stream_count || !counters->loaded)
        return;
    uint64_t began = tsc_read();
    uint64_t patience = counters->platform.tsc_hz / 1000000 * LATE_NMI_US;
    counter_set overflowed;
    while ((overflowed = counters_overflowed(counters, counters->global_control)) &&
           tsc_read() - began < patience)
        ;
    for_each_bit (counter, overflowed) {
        const struct tally *tally = counters->tally_on[counter];
        if (tally->stream)
            tally->stream->lost += (pmc_read(tally->pmc) & tally->mask) / tally->stream->period;
        session->late_nmis++;
    }
}

enum bp_nmi bp_nmi(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
    return session->nmi(session, ip, sp, fp);
}

void overflow_sample_clock(struct bp_session *session, struct stream *clock, uintptr_t ip, uintptr_t sp,
                           uintptr_t fp)
{
    tsc_store_and_subtract(&session->ring.head->tsc, &session->cost_ticks);
    take_sample(session, clock, ip, sp, fp, session->sampling.stacks);
    tsc_add_to(&session->cost_ticks);
}

void overflow_serve_stopped(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
    const struct counters *counters = &session->counters;
    if (!counters->claim.lvtpc_free || !counters_overflowed(counters, counters->global_control))
        return;
    (counters->global_control ? handle_many_globally : handle_many_singly)(session, ip, sp, fp);
    session->late_nmis++;
}
