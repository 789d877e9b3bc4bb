/*
 * Part of each start, stop and pause runs while the counters count. The functions here make those calls with
 * nothing in between. That is exact only if they compile to the same calls and jumps as real callers do;
 * tests/commands/library.bats checks.
 */
#include "sampler/calibrate.h"

#define ROUNDS 8U

static void start_and_stop(void *session)
{
    bp_start(session);
    bp_stop(session);
    __asm__ volatile(""); /* keeps bp_stop() a call, as in real callers, and not a tail jump */
}

static void do_nothing(struct bp_session *session, void *argument)
{
    (void)session, (void)argument;
}

/* Like bp_region_begin(), it only passes its arguments on to session_pause(), by a tail jump. */
static OPAQUE void pause_for_nothing(struct bp_session *session, void *argument)
{
    session_pause(session, argument, do_nothing);
}

/* One start-stop window and one pause. Less the former, that is the cost of a pause. */
static void start_pause_and_stop(void *session)
{
    void *argument = session;
    __asm__("" : "+r"(argument)); /* hides that the two arguments are equal */
    bp_start(session);
    pause_for_nothing(session, argument);
    bp_stop(session);
    __asm__ volatile("");
}

static OPAQUE uint64_t tick_for_nothing(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
    return tick_with(session, ip, sp, fp, do_nothing);
}

static void start_tick_and_stop(void *session)
{
    bp_start(session);
    tick_for_nothing(session, 0, 0, 0);
    bp_stop(session);
    __asm__ volatile("");
}

/* The least of several rounds. It is exact for retired events, and an underestimate for cycles and misses. */
static uint32_t measure(const struct counters *counters, unsigned event, void (*window)(void *),
                        void *context)
{
    uint64_t least = UINT32_MAX;
    for (unsigned round = 0; round < ROUNDS; round++) {
        const uint64_t before = counters_gross(counters, event);
        window(context);
        least = min_u64(least, counters_gross(counters, event) - before);
    }
    return (uint32_t)least;
}

static uint32_t excess(uint32_t value, uint32_t base)
{
    return value > base ? value - base : 0;
}

static uint32_t measure_start(const struct event_count *count, const struct own_window *own)
{
    uint64_t least = count->leak.window[WINDOW_START_STOP];
    for (unsigned round = 0; round < ROUNDS; round++) {
        const uint32_t before = (uint32_t)pmc_read(count->pmc);
        least = min_u64(least, (own->read_inside(own->context, count->pmc) - before) & count->mask);
    }
    return (uint32_t)least;
}

void calibrate_windows(struct bp_session *session, const struct own_window *own)
{
    struct counters *counters = &session->counters;
    for (unsigned event = 0; event < counters->list.count; event++) {
        if (!counters_is_live(counters, event))
            continue;
        uint32_t *leak = counters->counts[event].leak.window;
        const uint32_t plain = measure(counters, event, start_and_stop, session);
        const uint32_t paused = measure(counters, event, start_pause_and_stop, session);
        leak[WINDOW_PAUSE] = excess(paused, plain);
        leak[WINDOW_TICK] = own ? 0 : excess(measure(counters, event, start_tick_and_stop, session), paused);
        leak[WINDOW_START_STOP] = own ? measure(counters, event, own->run_empty, own->context) : plain;
    }
    if (own && counters->schedule.count > 1)
        for_each_loaded (count, counters)
            count->leak.window_start = measure_start(count, own);
}
