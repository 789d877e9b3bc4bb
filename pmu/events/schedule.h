/* Which event goes on which counter, and in which pass when they do not all fit. Touches no hardware. */
#pragma once

#include "pmu/events/event.h"

/* Bit i stands for event i of a list. */
typedef uint64_t event_set;

/* The counters and filter registers that no other owner is using. */
struct resources {
    counter_set counters;
    uint8_t offcore; /* bit i: MSR_OFFCORE_RSP_i */
    /*
     * KVM makes a host event of each counter, the Merge event's too, and the host pairs the FLOPs event
     * again. So a pair takes three of the host's counters, and one of ours must stay idle, or another event
     * would read 0.
     */
    bool pairs_take_three;
};

/* Events that count at the same time. */
struct pass {
    event_set events;
    event_set second_offcore;    /* those whose filter goes into MSR_OFFCORE_RSP_1 */
    uint8_t counter[MAX_EVENTS]; /* by event */
};

struct schedule {
    struct pass passes[MAX_EVENTS];
    unsigned count; /* at least 1 */
};

/*
 * Spreads the events that have counters over few passes, keeping groups whole, and then fills each pass's
 * spare counters with whatever else fits. Pinned events and those of `always` are in every pass. Fails, with
 * the event and the cause in `error`, if a group can run in no pass.
 */
bool schedule_events(struct schedule *schedule, const struct event_list *list, event_set always,
                     const struct pmu *pmu, struct resources available, struct text *error);

/* The first pass that has the event; 0 if none has. */
static inline unsigned schedule_first_pass(const struct schedule *schedule, unsigned event)
{
    for (unsigned pass = 0; pass < schedule->count; pass++)
        if (schedule->passes[pass].events >> event & 1)
            return pass;
    return 0;
}

/* What to write for one event of a pass. */
struct assignment {
    unsigned counter;
    uint64_t config; /* for a general counter; it differs from the event's on the second offcore register */
    uint32_t extra_msr; /* takes the event's config1; 0 if none */
    bool paired;        /* AMD: the next counter must hold the merge event */
};

struct assignment pass_assignment(const struct pass *pass, const struct event_list *list, unsigned index,
                                  const struct pmu *pmu);

/* ---- placement.c: whether a set of events can count at the same time, and where ---- */

enum placement {
    PLACED,
    SHORT_OF_COUNTERS,
    SHORT_OF_REGISTERS, /* those that hold `config1` */
};

/* Finds a placement whenever there is one, and fills in `pass`. Leaves it alone otherwise. */
enum placement place_events(struct pass *pass, event_set events, const struct event_list *list,
                            struct resources available);
