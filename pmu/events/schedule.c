#include "pmu/events/schedule.h"

#include "pmu/events/extra_registers.h"
#include "pmu/model/registers.h"

/*
 * A unit is what is scheduled whole: a group, or one event of a weak group that had to be split. Its leader
 * is its first event.
 */
struct planner {
    struct schedule *schedule;
    const struct event_list *list;
    struct resources available;
    event_set countable, exclusive;
    event_set broken;                                       /* the members of weak groups that cannot fit */
    struct pass pinned;                                     /* what every pass starts from */
    event_set leaders;                                      /* of the units that rotate */
    uint8_t appearances[MAX_EVENTS], next_pass[MAX_EVENTS]; /* by leader */
};

static unsigned first_of(event_set events)
{
    return (unsigned)__builtin_ctzll(events);
}

static event_set unit_of(const struct planner *planner, uint64_t member)
{
    if (planner->broken & BIT64(member))
        return BIT64(member);
    event_set unit = 0;
    for_each_bit (i, planner->countable)
        if (planner->list->events[i].group == planner->list->events[member].group)
            unit |= BIT64(i);
    return unit;
}

static enum placement add_unit(const struct planner *planner, struct pass *pass, event_set unit)
{
    return place_events(pass, pass->events | unit, planner->list, planner->available);
}

static bool explain_misfit(const struct planner *planner, event_set unit, enum placement cause,
                           struct text *error)
{
    struct pass alone = {0};
    bool is_group = bit_count(unit) > 1, fits_alone = add_unit(planner, &alone, unit) == PLACED;
    text_add(error, "cannot count %s%s: ", is_group ? "the group of " : "",
             planner->list->events[first_of(unit)].name);
    if (fits_alone)
        text_add(error, "the pinned and sampled events leave too few %s for it",
                 cause == SHORT_OF_COUNTERS ? "counters" : "filter registers");
    else if (cause == SHORT_OF_REGISTERS)
        text_add(error, is_group ? "it needs more filter registers than are free"
                                 : "no offcore response register is free for it");
    else if (is_group)
        text_add(error, "its %u events do not fit on the free counters at once", bit_count(unit));
    else
        text_add(error, "no counter that has it is free");
    if (is_group)
        text_add(error, "; split the group, or add :W");
    return false;
}

/* Checks that each unit of `events` fits beside the pinned ones, and pins it or notes that it rotates. */
static bool add_units(struct planner *planner, event_set events, bool pin, struct text *error)
{
    while (events) {
        unsigned member = first_of(events);
        event_set unit = unit_of(planner, member);
        struct pass pass = planner->pinned;
        enum placement placement = add_unit(planner, &pass, unit);
        if (placement != PLACED) {
            if (!planner->list->events[member].weak || bit_count(unit) == 1)
                return explain_misfit(planner, unit, placement, error);
            planner->broken |= unit;
            continue;
        }
        if (pin)
            planner->pinned = pass;
        else
            planner->leaders |= BIT64(member);
        events &= ~unit;
    }
    return true;
}

/*
 * Adds a unit to the first pass that takes it. Passes only fill up, so one that refused it is not tried
 * again.
 */
static bool join_a_pass(struct planner *planner, unsigned leader)
{
    event_set unit = unit_of(planner, leader);
    while (planner->next_pass[leader] < planner->schedule->count) {
        struct pass *pass = &planner->schedule->passes[planner->next_pass[leader]++];
        event_set others = pass->events & ~planner->pinned.events;
        if ((others && (others | unit) & planner->exclusive) || add_unit(planner, pass, unit) != PLACED)
            continue;
        planner->appearances[leader]++;
        return true;
    }
    return false;
}

/* Large groups are the hardest to place, and then events with few counters to choose from. */
static unsigned hardest(const struct planner *planner, event_set leaders)
{
    unsigned best = 0, best_score = 0;
    for_each_bit (i, leaders) {
        unsigned score = (bit_count(unit_of(planner, i)) + 1) * MAX_COUNTERS -
                         bit_count(planner->list->events[i].counters & planner->available.counters);
        if (score > best_score) {
            best = (unsigned)i;
            best_score = score;
        }
    }
    return best;
}

static unsigned least_scheduled(const struct planner *planner, event_set leaders)
{
    unsigned best = first_of(leaders);
    for_each_bit (i, leaders)
        if (planner->appearances[i] < planner->appearances[best])
            best = (unsigned)i;
    return best;
}

static void spread_units(struct planner *planner)
{
    struct schedule *schedule = planner->schedule;
    schedule->passes[0] = planner->pinned;
    schedule->count = 1;
    for (event_set waiting = planner->leaders; waiting;) {
        unsigned leader = hardest(planner, waiting);
        while (!join_a_pass(planner, leader))
            schedule->passes[schedule->count++] = planner->pinned;
        waiting &= ~BIT64(leader);
    }
    /* Fill the spare counters, evening out how many passes each unit is in. */
    for (event_set may_fit_again = planner->leaders; may_fit_again;) {
        unsigned leader = least_scheduled(planner, may_fit_again);
        if (!join_a_pass(planner, leader))
            may_fit_again &= ~BIT64(leader);
    }
}

bool schedule_events(struct schedule *schedule, const struct event_list *list, event_set always,
                     const struct pmu *pmu, struct resources available, struct text *error)
{
    available.counters &= pmu_counters(pmu);
    struct planner planner = {.schedule = schedule, .list = list, .available = available};
    for (unsigned i = 0; i < list->count; i++) {
        planner.countable |= (event_set)(list->events[i].counters != 0) << i;
        planner.exclusive |= (event_set)list->events[i].exclusive << i;
        always |= (event_set)list->events[i].pinned << i;
    }
    if (!add_units(&planner, planner.countable & always, true, error) ||
        !add_units(&planner, planner.countable & ~planner.pinned.events, false, error))
        return false;
    spread_units(&planner);
    return true;
}

struct assignment pass_assignment(const struct pass *pass, const struct event_list *list, unsigned index,
                                  const struct pmu *pmu)
{
    const struct event *event = &list->events[index];
    struct assignment assignment = {pass->counter[index], event->config, event->extra_msr, event->paired};
    unsigned offcore = pass->second_offcore >> index & 1;
    if (event->offcore && event->extra_msr != MSR_OFFCORE_RSP_0 + offcore) {
        assignment.extra_msr = MSR_OFFCORE_RSP_0 + offcore;
        assignment.config =
            (event->config & ~(PERFEVTSEL_EVENT | PERFEVTSEL_UMASK)) | offcore_code(pmu, offcore);
    }
    return assignment;
}
