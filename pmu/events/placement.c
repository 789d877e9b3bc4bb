/* Puts a set of events on counters and filter registers, if they can all count at once. */
#include "pmu/events/schedule.h"

#include "lib/base/bits.h"
#include "pmu/events/extra_registers.h"

#define NOBODY UINT8_MAX

/* A bipartite matching of events with counters. */
struct matching {
    const struct event *events;
    counter_set for_single, for_paired;
    counter_set taken;
    uint8_t *counter;            /* by event */
    uint8_t owner[MAX_COUNTERS]; /* by taken counter */
};

/* A fixed counter first: it is of no use to most events, and leaves a general one free. */
static unsigned best_counter(counter_set free)
{
    counter_set fixed = free & ~low_bits(FIXED_COUNTER_BASE);
    return (unsigned)__builtin_ctzll(fixed ? fixed : free);
}

/* Searches breadth first for a chain of moves that frees a counter for the newcomer. */
static bool match(struct matching *matching, uint8_t newcomer)
{
    uint8_t queue[MAX_COUNTERS + 1] = {newcomer}, displaced_by[MAX_EVENTS];
    displaced_by[newcomer] = NOBODY;
    counter_set seen = 0;
    for (unsigned head = 0, tail = 1; head < tail; head++) {
        uint8_t event = queue[head];
        counter_set options = matching->events[event].counters & ~seen &
                              (matching->events[event].paired ? matching->for_paired : matching->for_single);
        if (options & ~matching->taken) {
            uint8_t counter = (uint8_t)best_counter(options & ~matching->taken);
            matching->taken |= BIT64(counter);
            for (; event != NOBODY; event = displaced_by[event]) {
                uint8_t vacated = matching->counter[event];
                matching->counter[event] = counter;
                matching->owner[counter] = event;
                counter = vacated;
            }
            return true;
        }
        seen |= options;
        for_each_bit (counter, options) {
            displaced_by[matching->owner[counter]] = event;
            queue[tail++] = matching->owner[counter];
        }
    }
    return false;
}

static bool match_all(struct matching *matching, event_set events)
{
    for_each_bit (event, events)
        if (!match(matching, (uint8_t)event))
            return false;
    return true;
}

/*
 * A paired event takes two neighbouring counters, which a matching cannot express. So this tries each way to
 * reserve pairs for such events, and matches the rest to what remains.
 */
static bool place_on_counters(struct pass *pass, const struct event_list *list, struct resources resources)
{
    const counter_set available = resources.counters;
    counter_set pairs = 0;
    unsigned pairs_needed = 0;
    for_each_bit (i, pass->events) {
        if (list->events[i].paired) {
            pairs |= list->events[i].counters & available & available >> 1;
            pairs_needed++;
        }
    }
    if (resources.pairs_take_three && bit_count(pass->events) + 2 * pairs_needed > bit_count(available))
        return false;
    counter_set chosen = 0;
    do {
        struct matching matching = {
            .events = list->events,
            .for_single = available & ~(chosen | chosen << 1),
            .for_paired = chosen,
            .counter = pass->counter,
        };
        if (bit_count(chosen) == pairs_needed && match_all(&matching, pass->events))
            return true;
        chosen = (chosen - pairs) & pairs; /* the next subset */
    } while (chosen);
    return false;
}

/* The events with the first filter go into register `first`, and all others into the other one. */
static bool place_filters(struct pass *pass, const struct event_list *list, uint8_t available, unsigned first)
{
    const struct event *holder[OFFCORE_REGISTERS] = {NULL};
    pass->second_offcore = 0;
    for_each_bit (i, pass->events) {
        const struct event *event = &list->events[i];
        if (!event->offcore)
            continue;
        unsigned index = !holder[first] || holder[first]->config1 == event->config1 ? first : 1 - first;
        if (!(event->offcore & available & BIT64(index)) ||
            (holder[index] && holder[index]->config1 != event->config1))
            return false;
        holder[index] = event;
        pass->second_offcore |= (event_set)index << i;
    }
    return true;
}

/* There is one of each of the other extra registers, so its events must agree on the value. */
static bool share_registers(event_set events, const struct event_list *list)
{
    for_each_bit (i, events) {
        const struct event *event = &list->events[i];
        for_each_bit (j, event->extra_msr && !event->offcore ? events : 0)
            if (list->events[j].extra_msr == event->extra_msr && list->events[j].config1 != event->config1)
                return false;
    }
    return true;
}

enum placement place_events(struct pass *pass, event_set events, const struct event_list *list,
                            struct resources available)
{
    struct pass trial = {.events = events};
    if (!place_on_counters(&trial, list, available))
        return SHORT_OF_COUNTERS;
    if (!share_registers(events, list) || !(place_filters(&trial, list, available.offcore, 0) ||
                                            place_filters(&trial, list, available.offcore, 1)))
        return SHORT_OF_REGISTERS;
    *pass = trial;
    return PLACED;
}
