/* What is behind a struct bp_session. */
#pragma once

#include "lib/wire/write.h"
#include "pmu/driver/counters.h"
#include "sampler/ring.h"

#define MAX_STREAMS 16U /* no processor has more counters for sampled events to stay on */
#define ERROR_SIZE  640U

/* The samples of one event. */
struct stream {
    uint32_t countdown; /* samples until sampler/pace.c looks at this stream again */
    uint32_t batch;     /* what the countdown started from */
    uint64_t header;    /* for the next sample */
    uint64_t period;    /* the mean: one is drawn from [shortest, shortest + period) */
    uint64_t shortest;
    uint64_t armed; /* the one that is running now */

    unsigned event;
    struct period_rule rule;
    uint64_t longest;
    uint64_t asked;                         /* period; 0 with a frequency */
    uint64_t interval;                      /* with a frequency, the TSC ticks wanted between samples */
    uint64_t batch_began, batch_cost_began; /* enabled ticks, and the session's cost_ticks */

    uint64_t taken; /* in batches that have ended */
    uint64_t thinned, lost, throttled;
    uint64_t covered_before;           /* events that earlier dumps accounted for */
    uint64_t clock_covered, clock_due; /* cpu-clock: enabled nanoseconds at the last sample and the next */
};

typedef enum bp_nmi nmi_handler(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp);

struct bp_session {
    nmi_handler *nmi; /* first, so that an entry stub can call it directly */
    struct ring ring;
    uint64_t random;
    uint64_t cost_ticks;             /* spent in our handlers; inside one, less the TSC at its entry */
    uintptr_t stack_low, stack_last; /* the last address from which two words can be read */
    unsigned late_nmis;              /* how many more may come for overflows that were served already */
    bool ticking;                    /* bp_tick() is changing what the NMI would use */
    struct {
        uint64_t tsc;
        uintptr_t ip, sp, fp;
    } at; /* where the samples of this NMI or tick are taken */
    struct stream streams[MAX_STREAMS];
    unsigned stream_count;
    struct bp_sampling sampling;
    const void *unwind_table;
    struct stack_slot *stack_slots; /* room for sampler/dump.c to find equal stacks */
    uint32_t stack_slot_count;

    struct counters counters;
    bool prepared, was_running;
    uint64_t started_tsc;

    struct bp_region *regions;
    struct region_entry *open_regions; /* the open ones, BP_MAX_NESTING of them */
    unsigned depth;
    uint64_t pauses; /* ever, where the counters keep those of one pass */

    char *free_memory, *memory_end;
    char error[ERROR_SIZE];
    struct capture_writer writer; /* too large for a kernel's stack */
};

/* Not zeroed. NULL, with the error set, if the session's memory is used up. */
void *session_allocate(struct bp_session *session, size_t size, const char *purpose);

__attribute__((format(printf, 3, 4))) enum bp_status
session_fail(struct bp_session *session, enum bp_status status, const char *format, ...);

/* The sampled events that sit on counters, which cpu-clock does not. */
event_set session_sampled_counters(const struct bp_session *session);

/* Places the events on the free counters. */
enum bp_status session_schedule(struct bp_session *session);

/*
 * What the first bp_start() does. A caller that starts and stops through code of its own passes `window`,
 * which runs that code around nothing, so that its cost is subtracted too.
 */
enum bp_status session_prepare(struct bp_session *session, void (*window)(void *), void *context);

/* Runs `work` with the counters stopped. All callers share this code, so that one calibration fits them all.
 */
void session_pause(struct bp_session *session, void *argument, void (*work)(struct bp_session *, void *));

static inline bool stream_is_clock(const struct bp_session *session, const struct stream *stream)
{
    return session->counters.list.events[stream->event].role == ROLE_CLOCK;
}

static inline uint64_t stream_taken(const struct stream *stream)
{
    return stream->taken + stream->batch - stream->countdown;
}
