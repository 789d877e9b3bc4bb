/* A list of events on the hardware: loading a pass, starting and stopping, and 64-bit totals. */
#pragma once

#include "arch/x86/core/access.h"
#include "arch/x86/core/lvt.h"
#include "lib/base/bits.h"
#include "pmu/driver/claim.h"

/*
 * Every window between a start and a stop holds a little of our own code: the tail of one call and the head
 * of the next. That leak is measured for each way in and out, and subtracted.
 */
enum window_kind {
    WINDOW_START_STOP,
    WINDOW_PAUSE, /* the library stopped the counters to do some work of its own */
    WINDOW_KINDS,
};

/*
 * One event's count. A loaded counter is always some way short of overflow, and `at_overflow` is what the
 * count will be when it gets there. So arming adds the distance, and an overflow adds only the overshoot.
 */
struct event_count {
    uint64_t at_overflow;
    uint64_t distance; /* to overflow, while not loaded */
    uint64_t mask;     /* the counter's width */
    uint64_t range;    /* one more */
    uint64_t top_bit;
    uint32_t msr, pmc, select_msr, extra_msr;
    uint64_t extra_before;
    counter_set bit;
    unsigned counter;
    bool paired;
    uint64_t select[2];       /* stopped, and counting */
    struct event_count *next; /* of the loaded ones */

    unsigned event;         /* its index in the list */
    bool sampled;           /* so it is armed with its top bit set, and keeps its place in the period */
    uint64_t running_ticks; /* in passes that have ended */
    uint64_t leaked;        /* likewise */
    uint64_t leak[WINDOW_KINDS];
};

enum counters_state {
    COUNTERS_UNLOADED,
    COUNTERS_STOPPED_GLOBALLY, /* one write starts them all */
    COUNTERS_RUNNING_GLOBALLY,
    COUNTERS_STOPPED_SINGLY,
    COUNTERS_RUNNING_SINGLY,
};

struct counters {
    enum counters_state state; /* an NMI leaves the enables alone unless this says running */
    uint32_t global_control;
    uint64_t global_on, global_off;
    uint64_t ticks;           /* enabled; while running, less the TSC at the start */
    uint64_t windows, pauses; /* since the pass was loaded */

    struct bp_platform platform;
    struct pmu pmu;
    struct claim claim;
    struct event_list list;
    struct schedule schedule;

    unsigned pass;
    event_set loaded;
    struct event_count *first_loaded;
    counter_set in_use; /* by this pass */
    counter_set touched;

    struct event_count *count_on[MAX_COUNTERS];
    uint64_t pass_began_ticks;
    uint64_t debug_control; /* to restore, if it had a freeze bit set */
    struct event_count counts[MAX_EVENTS];
};

/*
 * Takes the free registers and loads the current pass, stopped. It fails if the hardware refuses an event,
 * which is unsupported from then on. The others are loaded even so. `error` may be NULL.
 */
bool counters_enter(struct counters *counters, struct text *error);

/* Keeps the totals and restores every register. The counters are stopped. */
void counters_leave(struct counters *counters);

/* Context: NMI or not, with the counters stopped. Moves on to the next pass. Fails as counters_enter() does.
 */
bool counters_rotate(struct counters *counters, struct text *error);

/* How far from overflow this event can be armed, and how far it is when it only counts. */
uint64_t counters_longest_period(const struct counters *counters, unsigned event);
uint64_t counters_counting_distance(const struct counters *counters, unsigned event);

/* The counters are stopped. `counters_gross` includes the leak, and for the clock gives nanoseconds. */
uint64_t counters_gross(const struct counters *counters, unsigned event);
void counters_read(const struct counters *counters, unsigned event, struct bp_count *count);

/* Measures what `window`, which starts and stops the counters around nothing, adds to each event. */
bool counters_calibrate(struct counters *counters, enum window_kind kind, void (*window)(void *),
                        void *context, struct text *error);

/* Forgets all counts and times. The counters are not loaded. */
void counters_reset(struct counters *counters);

static inline bool counters_running(const struct counters *counters)
{
    enum counters_state state = counters->state;
    return state == COUNTERS_RUNNING_GLOBALLY || state == COUNTERS_RUNNING_SINGLY;
}

static inline uint64_t counters_enabled_ticks(const struct counters *counters, uint64_t now)
{
    return counters->ticks + (counters_running(counters) ? now : 0);
}

static inline void counters_unmask(const struct counters *counters)
{
    counters->platform.apic_write(counters->platform.context, APIC_LVTPC, LVT_NMI);
}

/* The enables alone, with no bookkeeping. `global` is whether there is a global control, for the compiler's
 * sake. */
static inline void counters_enable(const struct counters *counters, bool global, bool on)
{
    if (global) {
        msr_write_from(counters->global_control, on ? &counters->global_on : &counters->global_off);
        return;
    }
    for (const struct event_count *count = counters->first_loaded; count; count = count->next)
        msr_write_from(count->select_msr, &count->select[on]);
}

/* Our counters whose status bit is set. There is a global control. */
static inline counter_set counters_flagged(const struct counters *counters)
{
    return msr_read(counters->pmu.global_status) & counters->in_use;
}

/* Our counters that have overflowed since they were armed, whether or not the status shows it. */
counter_set counters_wrapped(const struct counters *counters);

void counters_acknowledge_enabled(const struct counters *counters, counter_set overflowed);

/* There is a global control. */
static inline void counters_acknowledge(const struct counters *counters, counter_set overflowed)
{
    if (__builtin_expect(counters->pmu.errata & ERRATUM_ACK_NEEDS_ENABLE, 0))
        counters_acknowledge_enabled(counters, overflowed);
    else
        msr_write(counters->pmu.global_ack, overflowed);
}

/* `distance` is from 1 to the counter's whole range. */
static inline uint64_t count_preload(const struct event_count *count, uint64_t distance)
{
    return count->range - distance;
}

static inline void count_arm(const struct event_count *count, uint64_t distance)
{
    /* On AMD, the odd counter of a pair holds bits 63:48. Its register follows its select, which follows
     * ours. */
    if (__builtin_expect(count->paired, 0))
        msr_write(count->msr + 2, 0xFFFF);
    msr_write(count->msr, count_preload(count, distance));
}

void counters_start_singly(struct counters *counters);
void counters_stop_singly(struct counters *counters);

static inline void counters_start_globally(struct counters *counters)
{
    tsc_subtract_from(&counters->ticks);
    msr_write_from(counters->global_control, &counters->global_on);
    counters->state = COUNTERS_RUNNING_GLOBALLY;
}

/* Does nothing unless they are loaded and stopped. */
static inline void counters_start(struct counters *counters)
{
    if (counters->state == COUNTERS_STOPPED_GLOBALLY)
        counters_start_globally(counters);
    else if (counters->state == COUNTERS_STOPPED_SINGLY)
        counters_start_singly(counters);
}

static inline void counters_stop(struct counters *counters)
{
    if (__builtin_expect(counters->state != COUNTERS_RUNNING_GLOBALLY, 0)) {
        counters_stop_singly(counters);
        return;
    }
    counters->state = COUNTERS_STOPPED_GLOBALLY;
    msr_write_from(counters->global_control, &counters->global_off);
    tsc_add_to(&counters->ticks);
    counters->windows++;
}
