/* Context: NMI, except overflow_settle(). docs/performance.md gives each handler's cost. */
#include "sampler/overflow.h"

#include "sampler/pace.h"

#define INLINE static inline __attribute__((always_inline))

#define LATE_NMI_US 50U   /* how long Linux waits for a late overflow NMI on AMD */
#define MAX_ROUNDS  1000U /* throttling ends a storm long before; this is for a stuck status bit */

/* With a shorter period the counter could overflow again while LVTPC is masked, and handle_one() would miss
 * it. */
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

    /*
     * Seven instructions a frame, where the compiler's loop has thirteen. A frame is held as its offset from
     * the first address that is too high. That is negative inside the stack, so one unsigned comparison with
     * the frame before checks both bounds. The loop takes two frames a round, and is entered in the middle.
     */
    _Static_assert(BP_MAX_DEPTH % 2 == 1, "the loop ends after an odd number of frames");
    uintptr_t limit = last + 1, odd = fp - limit, even;
    ptrdiff_t left = -(ptrdiff_t)BP_MAX_DEPTH - 1;
    __asm__ volatile(
        "   jmp 2f\n"
        "1: mov 8(%[limit], %[even]), %[odd]\n"
        "   mov %[odd], %c[end](%[out], %[left], 8)\n"
        "   mov (%[limit], %[even]), %[odd]\n"
        "   sub %[limit], %[odd]\n"
        "   cmp %[even], %[odd]\n"
        "   jbe 3f\n"
        "2: mov 8(%[limit], %[odd]), %[even]\n"
        "   mov %[even], %c[end] + 8(%[out], %[left], 8)\n"
        "   add $2, %[left]\n"
        "   jz 4f\n"
        "   mov (%[limit], %[odd]), %[even]\n"
        "   sub %[limit], %[even]\n"
        "   cmp %[odd], %[even]\n"
        "   ja 1b\n"
        "   jmp 4f\n"
        "3: inc %[left]\n"
        "4:"
        : [odd] "+&r"(odd), [even] "=&r"(even), [left] "+&r"(left)
        : [out] "r"(out), [limit] "r"(limit), [end] "i"((STACK_TOP_WORDS + BP_MAX_DEPTH) * sizeof *out)
        : "memory");
    return (size_t)(STACK_TOP_WORDS + BP_MAX_DEPTH + left);
}

/* Completes the buffer's next sample, whose time, address and words the caller has set. */
INLINE void commit_sample(struct bp_session *session, struct stream *stream, struct stored_sample *sample,
                          uint64_t header, size_t words)
{
    buffer_commit(&session->buffer, sample, header, words);
    if (__builtin_expect(--stream->countdown == 0, 0))
        pace_review(session, stream);
}

static enum bp_nmi late_or_foreign(struct bp_session *session)
{
    if (!session->late_nmis)
        return BP_NMI_FOREIGN;
    session->late_nmis--;
    return BP_NMI_LATE;
}

/* For a session with nothing on the counters. */
static enum bp_nmi handle_idle(struct direct_nmi *self, uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
    (void)ip, (void)sp, (void)fp;
    return late_or_foreign(session_of(self));
}

/* Another owner's PMI masks the LVTPC that we share. Under Xen a read would not show that. */
static __attribute__((noinline, cold)) enum bp_nmi no_overflow(struct bp_session *session)
{
    counters_unmask(&session->counters);
    return late_or_foreign(session);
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
    struct event_count *count = &counters->counts[0];
    struct stream *stream = &session->streams[0];

    uint64_t skid = pmc_read(count->pmc);
    if (skid >= count->top_bit)
        return no_overflow(session);
    count->at_overflow += skid;
    struct stored_sample *sample = session->buffer.head;
    tsc_store_and_subtract(&sample->tsc, &session->cost_ticks);
    sample->ip = ip;
    commit_sample(session, stream, sample, stream->header,
                  stacks ? walk_stack(session, sample->words, sp, fp) : 0);

    if (unmask_early)
        counters_unmask(counters);
    if (!unmask_early || counters->pmu.global_ack)
        msr_write_from(counters->pmu.global_ack, &counters->in_use);
    uint64_t distance = pace_draw(session, stream);
    count->at_overflow += distance;
    msr_write(count->msr, count_preload(count, distance));
    if (!unmask_early && !counters->claim.lvtpc_stays_open)
        counters_unmask(counters);
    tsc_add_to(&session->cost_ticks);
    return BP_NMI_SERVED;
}

#define ONE_EVENT_HANDLER(name, stacks, unmask_early)                                                        \
    static enum bp_nmi name(struct direct_nmi *self, uintptr_t ip, uintptr_t sp, uintptr_t fp)               \
    {                                                                                                        \
        return handle_one(session_of(self), ip, sp, fp, stacks, unmask_early);                               \
    }

ONE_EVENT_HANDLER(handle_flat_early, false, true)
ONE_EVENT_HANDLER(handle_flat_late, false, false)
ONE_EVENT_HANDLER(handle_stack_early, true, true)
ONE_EVENT_HANDLER(handle_stack_late, true, false)

/* Out of line, so that the handlers for several events share one copy of the stack walk. */
static __attribute__((noinline)) void commit_with_stack(struct bp_session *session, struct stream *stream)
{
    struct stored_sample *sample = session->buffer.head;
    commit_sample(session, stream, sample, stream->header,
                  walk_stack(session, sample->words, session->at.sp, session->at.fp));
}

INLINE void note_place(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
    session->at.ip = ip;
    session->at.sp = sp;
    session->at.fp = fp;
}

INLINE void take_sample(struct bp_session *session, struct stream *stream)
{
    struct stored_sample *sample = session->buffer.head;
    sample->tsc = session->at.tsc;
    sample->ip = session->at.ip;
    if (session->sampling.stacks)
        commit_with_stack(session, stream);
    else
        commit_sample(session, stream, sample, stream->header, 0);
}

INLINE void enable_if_running(const struct counters *counters, bool global, bool on)
{
    if (__builtin_expect(counters->state == (global ? COUNTERS_RUNNING_GLOBALLY : COUNTERS_RUNNING_SINGLY),
                         1))
        counters_enable(counters, global, on);
}

/* The counter has overflowed and is stopped, `overshoot` events later. Samples it if need be, and arms it
 * again. */
INLINE void serve(struct bp_session *session, struct event_count *count, uint64_t overshoot)
{
    struct stream *stream = session->stream_of[count->event];
    /* A sampled counter is armed with its top bit set. If that is still so, its status bit is stuck. */
    if (__builtin_expect(stream && overshoot >= count->top_bit, 0))
        return;
    count->at_overflow += overshoot;
    if (stream)
        take_sample(session, stream);
    uint64_t distance = stream ? pace_draw_by_rule(session, stream)
                               : counters_counting_distance(&session->counters, count->event);
    count->at_overflow += distance;
    count_arm(count, distance);
}

/*
 * Any session with a global control: pauses our counters, serves every overflow, and unmasks in the order
 * that this core needs. One NMI was for the first overflow; the others may each still send their own.
 */
static enum bp_nmi handle_many_globally(struct direct_nmi *self, uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
    struct bp_session *session = session_of(self);
    struct counters *counters = &session->counters;
    note_place(session, ip, sp, fp);
    enable_if_running(counters, true, false);
    counter_set overflowed =
        counters->claim.is_guest ? counters_wrapped(counters) : counters_flagged(counters);
    if (__builtin_expect(!overflowed, 0)) {
        enable_if_running(counters, true, true);
        return no_overflow(session);
    }

    session->late_nmis = 0;
    for (;;) {
        /* Stops the compiler from hoisting addresses out of this loop, which seldom has a second round. */
        __asm__("" : "+r"(session));
        counters = &session->counters;
        tsc_store_and_subtract(&session->at.tsc, &session->cost_ticks);
        if (counters->pmu.unmask == UNMASK_EARLY)
            counters_unmask(counters);
        counters_acknowledge(counters, overflowed);
        for (;; session->late_nmis++) {
            struct event_count *count = counters->count_on[__builtin_ctzll(overflowed)];
            serve(session, count, pmc_read(count->pmc));
            overflowed &= overflowed - 1;
            if (!overflowed)
                break;
        }
        if (counters->pmu.unmask == UNMASK_MID)
            counters_unmask(counters);
        tsc_add_to(&session->cost_ticks);
        enable_if_running(counters, true, true);
        if (counters->pmu.unmask == UNMASK_LATE)
            counters_unmask(counters);

        /* An overflow while LVTPC was masked raised no PMI, and would otherwise wait for ever. */
        overflowed = counters_flagged(counters);
        if (__builtin_expect(!overflowed, 1) || ++session->late_nmis > MAX_ROUNDS)
            return BP_NMI_SERVED;
        enable_if_running(counters, true, false);
    }
}

/* The same with no status register, where every counter is armed with its top bit set. */
static enum bp_nmi handle_many_singly(struct direct_nmi *self, uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
    struct bp_session *session = session_of(self);
    struct counters *counters = &session->counters;
    note_place(session, ip, sp, fp);
    enable_if_running(counters, false, false);
    tsc_store_and_subtract(&session->at.tsc, &session->cost_ticks);
    counters_unmask(counters);

    unsigned served = 0;
    for (struct event_count *count = counters->first_loaded; count; count = count->next) {
        uint64_t value = pmc_read(count->pmc);
        if (value < count->top_bit) {
            serve(session, count, value);
            served++;
        }
    }
    tsc_add_to(&session->cost_ticks);
    enable_if_running(counters, false, true);
    if (__builtin_expect(!served, 0))
        return late_or_foreign(session);
    session->late_nmis = served - 1;
    return BP_NMI_SERVED;
}

/* For when a tick is changing what the handlers use. The tick then serves the overflow itself. */
static enum bp_nmi handle_later(struct direct_nmi *self, uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
    (void)self, (void)ip, (void)sp, (void)fp;
    return BP_NMI_LATE;
}

/* handle_one() acknowledges without enabling the counters first, which fails on ZX-C if they are stopped. */
static bool suits_one_event_handler(const struct bp_session *session)
{
    const struct counters *counters = &session->counters;
    const struct stream *stream = &session->streams[0];
    return counters->loaded == 1 && counters->counts[0].sampled && counters->schedule.count == 1 &&
           stream->shortest >= SAFE_DISTANCE && stream->rule.multiple == 1 && !counters->counts[0].paired &&
           !(counters->pmu.errata & ERRATUM_ACK_NEEDS_ENABLE);
}

void overflow_choose_handler(struct bp_session *session)
{
    const struct counters *counters = &session->counters;
    bool stacks = session->sampling.stacks;

    if (session->ticking)
        session->nmi.handle = handle_later;
    else if (!counters->loaded || !counters->claim.lvtpc_free)
        session->nmi.handle = handle_idle;
    else if (!suits_one_event_handler(session))
        session->nmi.handle = counters->global_control ? handle_many_globally : handle_many_singly;
    else if (counters->pmu.kind != PMU_AMD_V2 &&
             (!counters->global_control || counters->pmu.unmask == UNMASK_EARLY))
        session->nmi.handle = stacks ? handle_stack_early : handle_flat_early;
    else
        session->nmi.handle = stacks ? handle_stack_late : handle_flat_late;
}

void overflow_ignore(struct bp_session *session)
{
    session->nmi.handle = handle_idle;
}

void overflow_settle(struct bp_session *session)
{
    struct counters *counters = &session->counters;
    if (!counters->loaded || !counters->claim.lvtpc_free)
        return;
    uint64_t began = tsc_read();
    uint64_t patience = counters->platform.tsc_hz / 1000000 * LATE_NMI_US;
    counter_set overflowed;
    while ((overflowed = counters_wrapped(counters)) && tsc_read() - began < patience)
        ;
    for_each_bit (counter, overflowed) {
        const struct event_count *count = counters->count_on[counter];
        struct stream *stream = session->stream_of[count->event];
        if (stream)
            stream->lost += (pmc_read(count->pmc) & count->mask) / stream->period;
        session->late_nmis++;
    }
}

enum bp_nmi bp_nmi(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
    return session->nmi.handle(&session->nmi, ip, sp, fp);
}

void overflow_add_sample(struct bp_session *session, struct stream *stream, uintptr_t ip, uintptr_t sp,
                         uintptr_t fp, const struct sample_details *details)
{
    struct stored_sample *sample = session->buffer.head;
    unsigned fields = details ? details->fields & session->sample_fields : 0;

    tsc_store_and_subtract(&sample->tsc, &session->cost_ticks);
    sample->ip = ip;
    size_t words = fields ? buffer_store_details(sample->words, details, fields) : 0;
    if (session->sampling.stacks)
        words += walk_stack(session, sample->words + words, sp, fp);
    commit_sample(session, stream, sample, stream->header | (uint64_t)fields << HEADER_FIELDS_SHIFT, words);
    tsc_add_to(&session->cost_ticks);
}

void overflow_serve_stopped(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
    const struct counters *counters = &session->counters;
    if (!counters->claim.lvtpc_free || !counters_wrapped(counters))
        return;
    (counters->global_control ? handle_many_globally : handle_many_singly)(&session->nmi, ip, sp, fp);
    session->late_nmis++;
}
