/* How often the sampler samples, on the fake PMU: jitter, frequencies, throttling and thinning. */
#include "tests/unit/support/session_helpers.h"

#define SECOND FAKE_TSC_HZ /* in instructions */

static uint64_t weight_at(const struct profile *profile, unsigned event, uint64_t address)
{
    uint64_t weight = 0;
    for (size_t frame = 0; frame < profile->events[event].by_frame.count; frame++)
        if (profile->frames.items[frame].address == address)
            weight += profile->events[event].by_frame.items[frame].weight;
    return weight;
}

static void a_loop_as_long_as_the_period_is_sampled_fairly(void **state)
{
    (void)state;
    fake_reset("skylake");
    assert_ok(bp_start(
        new_sampling_session(INSTRUCTIONS, (struct bp_sampling){.period = 100000, .ring_bytes = 1 << 20})));
    for (unsigned round = 0; round < 10000; round++) {
        kernel.ip = 0xA000;
        fake_run(25000);
        kernel.ip = 0xB000;
        fake_run(75000);
    }
    assert_between(weight_at(dump_profile(), 0, 0xA000), 230000000, 270000000);
}

static void a_frequency_is_met_whatever_the_events_rate(void **state)
{
    (void)state;
    for_each_model(model)
    {
        assert_ok(bp_start(new_sampling_session("r01c4,rc8c4", (struct bp_sampling){.frequency = 1000})));
        fake_run(SECOND / 2);
        assert_between(read_count(0).samples, 450, 560);
        assert_between(read_count(1).samples, 450, 560);
        assert_exactly(read_count(1).value, 200 * SECOND / 2);
    }
}

static void a_period_below_the_handlers_own_cost_is_throttled(void **state)
{
    (void)state;
    for_each_model(model)
    {
        fake.access_cost = 20;
        assert_ok(bp_start(new_sampling_session(INSTRUCTIONS, (struct bp_sampling){.period = 2})));
        fake_run(SECOND / 200);
        const struct event_record *record = &dump_profile()->events[0].record;
        assert_between(record->throttled, 5, 20);
        assert_between(record->last_period, 5000, 40000);
        assert_restores_registers();
    }
}

/* As under a hypervisor, where each access is an exit. */
static void slow_handlers_are_held_to_under_half_of_the_time(void **state)
{
    (void)state;
    static const struct bp_sampling ways[] = {{.period = 20000}, {.frequency = 50000}};
    for (unsigned way = 0; way < LENGTH(ways); way++) {
        fake_reset("skylake");
        fake.access_ticks = 20000;
        assert_ok(bp_start(new_sampling_session(INSTRUCTIONS, ways[way])));
        uint64_t began = fake.tsc;
        fake_run(SECOND / 2);
        assert_between(fake.tsc - began, SECOND / 2, SECOND); /* 2.5 s without throttling */
        assert_between(dump_profile()->events[0].record.throttled, 1, UINT64_MAX);
    }
}

static void (*serve_nmi)(void);

/* Broadwell's errata BDM11 and BDM55. Only counter 1 has the event. */
static void serve_and_check_period(void)
{
    serve_nmi();
    uint64_t period = BIT64(fake.model.width) - fake.registers.counters[1];
    assert_between(period, 128, UINT32_MAX);
    assert_exactly(period % 64, 0);
}

static void periods_obey_the_errata(void **state)
{
    (void)state;
    fake_reset("broadwell");
    assert_ok(bp_start(new_sampling_session("r01c0", (struct bp_sampling){.period = 3})));
    serve_nmi = fake.nmi_handler;
    fake.nmi_handler = serve_and_check_period;
    fake_run(1000000);
    assert_between(fake.nmis, 100, 1000);
}

static void a_period_must_fit_a_write_of_32_bits(void **state)
{
    (void)state;
    fake_reset("core2");
    struct bp_sampling sampling = {.period = BIT64(31), .ring_bytes = RING_BYTES};
    assert_int_equal(bp_sample(new_session(), "r01c4", &sampling), BP_ERR_USAGE);
    assert_ok(bp_start(new_sampling_session("r01c4", (struct bp_sampling){.period = BIT64(30)})));
    fake_run(100 * BIT64(30));
    assert_between(read_count(0).samples, 90, 110);
    assert_exactly(read_count(0).value, 100 * BIT64(30));
}

static void a_full_ring_keeps_the_whole_run_and_spares_a_rare_event(void **state)
{
    (void)state;
    const uint64_t half = SECOND;
    for_each_model(model)
    {
        assert_ok(bp_start(new_sampling_session(INSTRUCTIONS ",r01c4/period=100000000/",
                                                (struct bp_sampling){.period = 100000})));
        kernel.ip = 0xA000;
        fake_run(half);
        kernel.ip = 0xB000;
        fake_run(half);
        const struct profile *profile = dump_profile();
        const struct profile_event *common = &profile->events[0], *rare = &profile->events[1];
        assert_between(common->record.kept, 500, common->record.taken / 2);
        assert_exactly(common->total.samples, common->record.kept);
        assert_between(weight_at(profile, 0, 0xA000), half - half / 20, half + half / 20);
        assert_between(common->total.weight, 2 * half - half / 100, 2 * half + half / 100);
        assert_exactly(rare->record.kept, rare->record.taken);
        assert_between(rare->record.taken, 14, 26);
    }
}

static void the_clock_is_sampled_by_ticks_at_its_own_rate(void **state)
{
    (void)state;
    fake_reset("skylake");
    assert_ok(bp_start(new_sampling_session("cpu-clock", (struct bp_sampling){.frequency = 1000})));
    run_with_ticks(SECOND, SECOND / 10000);
    const struct profile_event *clock = &dump_profile()->events[0];
    assert_between(clock->total.samples, 950, 1050);
    assert_between(clock->total.weight, SECOND - SECOND / 100, SECOND + SECOND / 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_as_long_as_the_period_is_sampled_fairly),
        cmocka_unit_test(a_frequency_is_met_whatever_the_events_rate),
        cmocka_unit_test(a_period_below_the_handlers_own_cost_is_throttled),
        cmocka_unit_test(slow_handlers_are_held_to_under_half_of_the_time),
        cmocka_unit_test(periods_obey_the_errata),
        cmocka_unit_test(a_period_must_fit_a_write_of_32_bits),
        cmocka_unit_test(a_full_ring_keeps_the_whole_run_and_spares_a_rare_event),
        cmocka_unit_test(the_clock_is_sampled_by_ticks_at_its_own_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
