#include "lib/base/random.h"
#include "pmu/events/schedule.h"
#include "pmu/model/registers.h"
#include "tests/unit/support/event_helpers.h"

#define EVERYTHING ((struct resources){.counters = UINT64_MAX, .offcore = 3})

static struct pmu pmu;
static const struct event_list *list;
static struct schedule schedule;

/* Returns the error, or NULL. */
static const char *plan(const char *model, const char *events, event_set always, struct resources available)
{
    pmu = pmu_of_model(model);
    list = events_on(model, events);
    struct text *error = fresh_error();
    return schedule_events(&schedule, list, always, &pmu, available, error) ? NULL : error->chars;
}

static struct assignment assigned(unsigned event)
{
    return pass_assignment(&schedule.passes[0], list, event, &pmu);
}

static unsigned appearances(unsigned event)
{
    unsigned count = 0;
    for (unsigned i = 0; i < schedule.count; i++)
        count += bit_count(schedule.passes[i].events & BIT64(event));
    return count;
}

static void fixed_counters_come_first(void **state)
{
    (void)state;
    assert_null(
        plan("core2", "cycles,instructions,cycles,r01cb,ref-cycles,cpu-clock,node-loads", 0, EVERYTHING));
    assert_int_equal(schedule.count, 1);
    assert_int_equal(schedule.passes[0].events, 0x1F);
    assert_int_equal(assigned(1).counter, FIXED_COUNTER_BASE);
    assert_int_equal(assigned(3).counter, 0);
    assert_int_equal(BIT64(assigned(0).counter) | BIT64(assigned(2).counter), FIXED(1) | 0x2);
}

static void equal_filters_share_a_register(void **state)
{
    (void)state;
    assert_null(plan("ivybridge", "{LLC-loads,LLC-load-misses,LLC-loads:k}", 0, EVERYTHING));
    assert_int_equal(assigned(0).extra_msr, MSR_OFFCORE_RSP_0);
    assert_int_equal(assigned(2).extra_msr, MSR_OFFCORE_RSP_0);
    assert_int_equal(assigned(1).extra_msr, MSR_OFFCORE_RSP_1);
    assert_int_equal(assigned(1).config, 0x1BB);

    assert_null(plan("goldmont", "LLC-loads,offcore_response.demand_data_rd.outstanding", 0, EVERYTHING));
    assert_int_equal(assigned(0).config, 0x2B7);
    assert_null(plan("nehalem", "LLC-loads,LLC-load-misses", 0, EVERYTHING));
    assert_int_equal(schedule.count, 2);
}

static void spare_counters_are_shared_fairly(void **state)
{
    (void)state;
    assert_null(plan("skylake", "r1,r2,r3,r4,r5,r6,r7,r8,r9,ra,rb,rc", 0, EVERYTHING));
    assert_int_equal(schedule.count, 3);
    assert_null(plan("skylake", "r1,r2,r3,r4,r5,r6,r7,r8,r9,cycles", 0, EVERYTHING));
    unsigned total = 0;
    for (unsigned i = 0; i < 9; i++) {
        assert_in_range(appearances(i), 1, 2);
        total += appearances(i);
    }
    assert_int_equal(total, 12);
    assert_int_equal(appearances(9), 3);
}

static void modifiers_steer_the_rotation(void **state)
{
    (void)state;
    assert_null(plan("skylake", "r1,r2,r3,r4:D,r5", BIT64(4), EVERYTHING));
    assert_true(schedule.count == 2 && appearances(3) == 2 && appearances(4) == 2);
    assert_null(plan("skylake", "{r1,r2,r3,r4,r5}:W", 0, EVERYTHING));
    assert_true(schedule.count == 2 && appearances(0) && appearances(4));
    assert_null(plan("skylake", "{r1,r2}:e,r3", 0, EVERYTHING));
    assert_true(schedule.passes[0].events == 0x3 && schedule.passes[1].events == 0x4);
    assert_null(plan("netburst", "cycles", 1, EVERYTHING));
    assert_true(schedule.count == 1 && !schedule.passes[0].events);
}

static void a_failure_names_the_event_and_the_cause(void **state)
{
    (void)state;
    assert_has_text(plan("skylake", "{r1,r2,r3,r4,r5}", 0, EVERYTHING),
                    "group of r1: its 5 events do not fit");
    assert_has_text(plan("skylake", "{LLC-loads,LLC-stores,node-loads}", 0, EVERYTHING), "filter registers");
    assert_has_text(plan("core2", "r1:D,r2:D,r3", 0, EVERYTHING), "r3: the pinned and sampled events");
    assert_has_text(plan("skylake", "ref-cycles", 0, (struct resources){.counters = 0xF, .offcore = 3}),
                    "ref-cycles: no counter");
    assert_has_text(plan("skylake", "LLC-loads", 0, (struct resources){.counters = 0xF, .offcore = 0}),
                    "no offcore response register");
}

/* The rules, written without the scheduler's help: may event `index` join the earlier ones of `pass`? */
static bool may_join(const struct pass *pass, unsigned index, struct resources available)
{
    const struct event *event = &list->events[index];
    struct assignment own = pass_assignment(pass, list, index, &pmu);
    counter_set needs = (counter_set)(event->paired ? 3 : 1) << own.counter;
    unsigned offcore = pass->second_offcore >> index & 1;
    if (!(event->counters & BIT64(own.counter)) || needs & ~available.counters ||
        (event->offcore ? !(event->offcore & available.offcore & BIT64(offcore)) : offcore != 0))
        return false;
    for_each_bit (i, pass->events & low_bits(index)) {
        struct assignment other = pass_assignment(pass, list, (unsigned)i, &pmu);
        if (needs & (counter_set)(other.paired ? 3 : 1) << other.counter ||
            (own.extra_msr && own.extra_msr == other.extra_msr && event->config1 != list->events[i].config1))
            return false;
    }
    return true;
}

/* Backtracks through every counter and offcore register for each event. */
static bool brute_force(event_set events, struct resources available)
{
    unsigned members[MAX_EVENTS], choices[MAX_EVENTS + 1] = {0}, count = 0, depth = 0;
    for_each_bit (i, events)
        members[count++] = (unsigned)i;
    struct pass pass = {.events = events};
    while (depth < count) {
        unsigned choice = choices[depth]++, event = members[depth];
        if (choice == 2 * MAX_COUNTERS) {
            if (!depth--)
                return false;
            continue;
        }
        pass.counter[event] = (uint8_t)(choice / 2);
        pass.second_offcore = (pass.second_offcore & ~BIT64(event)) | (event_set)(choice % 2) << event;
        if (may_join(&pass, event, available))
            choices[++depth] = 0;
    }
    return true;
}

static struct event random_event(uint64_t *seed, unsigned group)
{
    struct event event = {
        .group = (uint8_t)group, .counters = 1 + random_below(seed, 0x3F), .config1 = random_below(seed, 3)};
    switch (random_below(seed, 8)) {
    case 0:
        event.paired = true;
        event.counters = (event.counters & 0x14) | 1;
        break;
    case 1:
    case 2:
        event.extra_msr = MSR_OFFCORE_RSP_0;
        event.offcore = (uint8_t)(1 + event.config1);
        break;
    case 3:
        event.extra_msr = random_below(seed, 2) ? MSR_PEBS_FRONTEND : MSR_PEBS_LD_LAT;
        break;
    case 4:
        event.counters = (random_below(seed, 2) ? event.counters : 0) | FIXED(random_below(seed, 3));
        break;
    default:
        break;
    }
    return event;
}

static event_set group_at(unsigned first)
{
    event_set group = 0;
    for (unsigned i = first; i < list->count && list->events[i].group == first; i++)
        group |= BIT64(i);
    return group;
}

static void check_passes(struct resources available)
{
    for (const struct pass *pass = schedule.passes; pass < schedule.passes + schedule.count; pass++) {
        for_each_bit (i, pass->events)
            assert_true(may_join(pass, (unsigned)i, available));
        for (unsigned i = 0; i < list->count; i++) {
            event_set absent = group_at(i) & ~pass->events;
            assert_true(appearances(i) && (!absent || absent == group_at(i)));
            assert_true(!absent || !brute_force(pass->events | absent, available));
        }
    }
}

static void a_placement_is_found_whenever_there_is_one(void **state)
{
    (void)state;
    static struct event_list events;
    list = &events;
    pmu = pmu_of_model("sapphirerapids");
    uint64_t seed = 1;
    unsigned rounds = 4000, placed = 0;
    for (unsigned round = 0; round < rounds; round++) {
        events.count = 1 + (unsigned)random_below(&seed, 8);
        for (unsigned i = 0, group = 0; i < events.count; i++) {
            group = round % 2 && random_below(&seed, 2) ? i : group;
            events.events[i] = random_event(&seed, group);
        }
        struct resources available = {.counters =
                                          ~(BIT64(random_below(&seed, 12)) | FIXED(random_below(&seed, 6))),
                                      .offcore = (uint8_t)min_u64(random_below(&seed, 12), 3)};
        bool possible = true;
        for (unsigned i = 0; i < events.count; i++)
            possible = possible && brute_force(group_at(i), available);
        assert_int_equal(schedule_events(&schedule, list, 0, &pmu, available, fresh_error()), possible);
        if (!possible)
            continue;
        check_passes(available);
        assert_int_equal(schedule.count == 1, brute_force(low_bits(events.count), available));
        placed++;
    }
    print_message("%u of %u random lists could be placed\n", placed, rounds);
    assert_in_range(placed, rounds / 4, rounds * 3 / 4);
}

static void a_pair_takes_a_third_counter_under_kvm(void **state)
{
    (void)state;
    static const struct {
        const char *events;
        counter_set counters;
        unsigned passes;
    } cases[] = {
        {"rff03,r1,r2,r4", 0x3F, 1}, {"rff03,r1,r2,r4,r5", 0x3F, 2}, {"rff03,r1,r2,r4", 0x1F, 2},
        {"r103,r203,r1", 0x3F, 2},   {"r1,r2,r4,r5,r6,r7", 0x3F, 1},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct resources available = {.counters = cases[i].counters, .pairs_take_three = true};
        assert_null(plan("zen3", cases[i].events, 0, available));
        assert_int_equal(schedule.count, cases[i].passes);
    }
    assert_null(plan("zen3", "rff03,r1,r2,r4,r5", 0, EVERYTHING));
    assert_int_equal(schedule.count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fixed_counters_come_first),
        cmocka_unit_test(equal_filters_share_a_register),
        cmocka_unit_test(spare_counters_are_shared_fairly),
        cmocka_unit_test(modifiers_steer_the_rotation),
        cmocka_unit_test(a_pair_takes_a_third_counter_under_kvm),
        cmocka_unit_test(a_failure_names_the_event_and_the_cause),
        cmocka_unit_test(a_placement_is_found_whenever_there_is_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
