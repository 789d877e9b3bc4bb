/* Counts on the fake PMU: the library's own share, wraps, rotation, and registers that are refused. */
#include "tests/unit/support/session_helpers.h"

#define MILLISECOND UINT64_C(1000000) /* in instructions */

/* More than any model has counters for. Event i happens i + 2 times an instruction. */
#define TEN_EVENTS "r02c4,r03c4,r04c4,r05c4,r06c4,r07c4,r08c4,r09c4,r0ac4,r0bc4"

static void the_librarys_own_instructions_are_taken_out(void **state)
{
    (void)state;
    for_each_model(model)
    {
        fake.access_cost = 7;
        struct bp_session *session = new_counting_session(INSTRUCTIONS ",cycles");
        for (uint64_t round = 1; round <= 10; round++) {
            assert_ok(bp_start(session));
            fake_run(600);
            assert_exactly(read_count(0).value, 1000 * round - 400);
            bp_save(session);
            fake_run(12345);
            bp_restore(session);
            fake_run(400);
            bp_stop(session);
            fake_run(12345);
            assert_exactly(read_count(0).value, 1000 * round);
            assert_exactly(read_count(1).value, 3000 * round);
        }
    }
}

static void counts_go_past_the_counters_width(void **state)
{
    (void)state;
    for_each_model(model)
    {
        uint64_t instructions = 3 * BIT64(model->width) + 12345;
        fake.skid = 50;
        assert_ok(bp_start(new_counting_session(INSTRUCTIONS ",r05c4")));
        fake_run(instructions);
        assert_exactly(read_count(0).value, instructions);
        assert_exactly(read_count(1).value, 5 * instructions);
        assert_exactly(kernel.answers[BP_NMI_FOREIGN], 0);
        assert_restores_registers();
    }
}

/* Around the first wrap of a counter that starts from 0, from half its range, and from 2^31 short of it. */
static void a_wrap_whose_nmi_has_not_come_is_counted(void **state)
{
    (void)state;
    for_each_model(model)
    {
        uint64_t range = BIT64(model->width);
        uint64_t wrap = model->version >= 2 ? range : model->full_width_writes ? range / 2 : BIT64(31);
        for (uint64_t instructions = wrap - 3; instructions <= wrap + 3; instructions++) {
            fake_reset(model->name);
            fake.skid = FAKE_NEVER;
            assert_ok(bp_start(new_counting_session("r01c4")));
            fake_run(instructions);
            assert_exactly(read_count(0).value, instructions);
            assert_restores_registers();
            assert_exactly(read_count(0).value, instructions);
        }
        assert_true(fake.pmi_in_flight);
        fake_send_nmi();
        assert_exactly(kernel.answers[BP_NMI_LATE], 1);
    }
}

static void amds_width_is_probed(void **state)
{
    (void)state;
    fake_reset("zen2");
    fake.model.width = 32;
    assert_ok(bp_start(new_counting_session(INSTRUCTIONS)));
    fake_run(BIT64(36));
    assert_exactly(read_count(0).value, BIT64(36));
}

static void assert_estimate_is_right(unsigned event, uint64_t instructions)
{
    uint64_t truth = (event + 2) * instructions;
    assert_between(read_count(event).estimate, truth - truth / 1000, truth + truth / 1000);
}

static void events_take_turns_and_are_scaled(void **state)
{
    (void)state;
    for_each_model(model)
    {
        fake.access_cost = 7;
        assert_ok(bp_start(new_counting_session(TEN_EVENTS)));
        run_with_ticks(400 * MILLISECOND, 4 * MILLISECOND);
        bp_stop(kernel.session);
        uint64_t running = 0;
        for (unsigned event = 0; event < 10; event++) {
            struct bp_count count = read_count(event);
            assert_exactly(count.value % (4 * MILLISECOND * (event + 2)), 0);
            assert_estimate_is_right(event, 400 * MILLISECOND);
            running += count.time_running_ns;
        }
        assert_exactly(running / (400 * MILLISECOND), model->general);
    }
}

static void an_event_that_had_no_turn_has_no_running_time(void **state)
{
    (void)state;
    fake_reset("core2");
    assert_ok(bp_start(new_counting_session(TEN_EVENTS)));
    fake_run(1000);
    assert_exactly(read_count(0).value, 2000);
    assert_exactly(read_count(9).time_running_ns, 0);
}

static uint64_t refused_code;

static bool has_refused_code(uint32_t msr, uint64_t value)
{
    (void)msr;
    return (value & ~UINT64_C(0xFF0000)) == refused_code;
}

/* Event number `event` of TEN_EVENTS, from now on. */
static void refuse(unsigned event)
{
    refused_code = (event + 2) << 8 | 0xC4;
    fake.refuses = has_refused_code;
    fake.refusals = 0;
}

static void a_refusal_at_the_first_start_is_an_error(void **state)
{
    (void)state;
    for_each_model(model)
    {
        struct bp_session *session = new_counting_session("r03c4,r02c4");
        refuse(0);
        assert_int_equal(bp_start(session), BP_ERR_HARDWARE);
        assert_has_text(bp_error(session), "cannot count r02c4");
        assert_int_equal(bp_start(session), BP_ERR_HARDWARE);
        assert_restores_registers();
    }
}

/* As when a guest moves to a stricter host. */
static void a_refusal_during_rotation_costs_that_event_alone(void **state)
{
    (void)state;
    for_each_model(model)
    {
        assert_ok(bp_start(new_counting_session(TEN_EVENTS)));
        run_with_ticks(4 * MILLISECOND, 4 * MILLISECOND);
        unsigned victim = model->general - 1; /* it has just had its turn */
        refuse(victim);
        run_with_ticks(400 * MILLISECOND, 4 * MILLISECOND);
        assert_exactly(fake.refusals, 1); /* each #GP in an NMI is a risk */
        assert_restores_registers();
        assert_false(read_count(victim).supported);
        assert_exactly(read_count(victim).value, 4 * MILLISECOND * (victim + 2));
        for (unsigned event = 0; event < 10; event++) {
            assert_estimate_is_right(event, 404 * MILLISECOND);
            assert_true(event == victim || read_count(event).time_running_ns > 70 * MILLISECOND);
        }
    }
}

static void a_refusal_at_a_restore_costs_that_event_alone(void **state)
{
    (void)state;
    for_each_model(model)
    {
        struct bp_session *session = new_counting_session("r02c4,r03c4");
        assert_ok(bp_start(session));
        fake_run(MILLISECOND);
        bp_save(session);
        refuse(0);
        bp_restore(session);
        fake_run(3 * MILLISECOND);
        assert_restores_registers();
        assert_exactly(read_count(0).value, 2 * MILLISECOND);
        assert_false(read_count(0).supported);
        assert_estimate_is_right(0, 4 * MILLISECOND);
        assert_exactly(read_count(1).value, 12 * MILLISECOND);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_librarys_own_instructions_are_taken_out),
        cmocka_unit_test(counts_go_past_the_counters_width),
        cmocka_unit_test(a_wrap_whose_nmi_has_not_come_is_counted),
        cmocka_unit_test(amds_width_is_probed),
        cmocka_unit_test(events_take_turns_and_are_scaled),
        cmocka_unit_test(an_event_that_had_no_turn_has_no_running_time),
        cmocka_unit_test(a_refusal_at_the_first_start_is_an_error),
        cmocka_unit_test(a_refusal_during_rotation_costs_that_event_alone),
        cmocka_unit_test(a_refusal_at_a_restore_costs_that_event_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
