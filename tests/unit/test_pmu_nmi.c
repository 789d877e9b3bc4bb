/* The NMI handlers on the fake PMU, with the timings that an emulator seldom produces. */
#include "tests/unit/support/session_helpers.h"

#define PERIOD         UINT64_C(1000000)
#define RETURN_ADDRESS 0x5000U /* of the innermost frame; each outer one is 1 more */

/* One of each selects a different handler. Event 0 is always instructions. */
static const struct setup {
    const char *sampled, *counted;
} setups[] = {
    {INSTRUCTIONS, NULL},
    {INSTRUCTIONS, "r02c4"},
    {INSTRUCTIONS ",r02c4", NULL},
};

static struct bp_session *start_sampling(const struct setup *setup)
{
    struct bp_session *session = new_sampling_session(setup->sampled, (struct bp_sampling){.period = PERIOD});
    if (setup->counted)
        assert_ok(bp_add(session, setup->counted));
    assert_ok(bp_start(session));
    return session;
}

static void assert_counts(uint64_t instructions)
{
    struct bp_count second;
    assert_exactly(read_count(0).value, instructions);
    if (bp_read(kernel.session, 1, &second))
        assert_exactly(second.value, 2 * instructions);
}

/* Returns the instructions that it took. The NMI is left in flight. */
static uint64_t run_to_overflow(void)
{
    uint64_t instructions = 0;
    fake.skid = FAKE_NEVER;
    for (; !fake.pmi_in_flight; instructions += PERIOD / 8) {
        assert_between(instructions, 0, 2 * PERIOD);
        fake_run(PERIOD / 8);
    }
    fake.skid = 0;
    return instructions;
}

static void every_overflow_is_one_sample_and_counts_stay_exact(void **state)
{
    (void)state;
    for_each_model(model)
    {
        for (const struct setup *setup = setups; setup < setups + LENGTH(setups); setup++) {
            fake.skid = 40;
            start_sampling(setup);
            fake_run(500 * PERIOD);
            assert_counts(500 * PERIOD);
            assert_between(read_count(0).samples, 475, 525);
            assert_exactly(kernel.answers[BP_NMI_FOREIGN] + fake.spurious_nmis, 0);

            const struct profile_event *event = &dump_profile()->events[0];
            assert_exactly(event->total.samples, event->record.taken);
            assert_between(event->total.weight, 498 * PERIOD, 500 * PERIOD + 500);
            assert_restores_registers();
        }
    }
}

static void a_foreign_nmi_is_passed_on_and_lvtpc_reopened(void **state)
{
    (void)state;
    for_each_model(model)
    {
        for (const struct setup *setup = setups; setup < setups + LENGTH(setups); setup++) {
            start_sampling(setup);
            fake.registers.lvtpc |= model->vendor == FAKE_AMD ? 0 : BIT64(16); /* by another owner's PMI */
            fake_send_nmi();
            assert_exactly(kernel.answers[BP_NMI_FOREIGN], 1);
            assert_exactly(read_count(0).samples, 0);
            fake_run(10 * PERIOD);
            assert_between(read_count(0).samples, 6, 20);
            assert_restores_registers();
        }
    }
}

static void overflows_that_share_an_nmi_are_all_served_and_excuse_one_echo(void **state)
{
    (void)state;
    for_each_model(model)
    {
        start_sampling(&setups[2]);
        fake.skid = FAKE_NEVER;
        fake_run(2 * PERIOD);
        for (unsigned nmi = 0; nmi < 3; nmi++)
            fake_send_nmi();
        assert_exactly(read_count(0).samples, 1);
        assert_exactly(read_count(1).samples, 1);
        for (unsigned answer = 0; answer < LENGTH(kernel.answers); answer++)
            assert_exactly(kernel.answers[answer], 1);
        assert_counts(2 * PERIOD);
    }
}

/* AMD's can come long after the counter has stopped. */
static void an_nmi_that_comes_after_a_save_is_late_and_not_foreign(void **state)
{
    (void)state;
    for_each_model(model)
    {
        for (const struct setup *setup = setups; setup < setups + LENGTH(setups); setup++) {
            fake.access_ticks = 1000;
            start_sampling(setup);
            uint64_t instructions = run_to_overflow();
            assert_restores_registers();
            uint64_t accesses = fake.accesses;
            fake_send_nmi();
            assert_exactly(fake.accesses, accesses);
            assert_exactly(kernel.answers[BP_NMI_LATE], 1);
            assert_counts(instructions);
        }
    }
}

static void the_samples_of_an_nmi_that_never_comes_are_reported_lost(void **state)
{
    (void)state;
    for_each_model(model)
    {
        fake.access_ticks = 1000;
        start_sampling(&setups[0]);
        fake.skid = FAKE_NEVER;
        fake_run(20 * PERIOD);
        const struct event_record *record = &dump_profile()->events[0].record;
        assert_exactly(record->value, 20 * PERIOD);
        assert_exactly(record->taken, 0);
        assert_between(record->lost, 18, 20);
    }
}

static void a_stuck_status_bit_does_not_hang_the_handler(void **state)
{
    (void)state;
    for_each_model(model)
    {
        if (model->version < 2 || model->vendor == FAKE_ZX_C)
            continue;
        start_sampling(&setups[1]);
        uint64_t instructions = run_to_overflow();
        fake.stuck_status = fake.registers.global_status;
        fake.model.needs_late_unmask = false;
        uint64_t accesses = fake.accesses;
        fake_send_nmi();
        assert_between(fake.accesses - accesses, 1, 20000);
        assert_exactly(kernel.answers[BP_NMI_SERVED], 1);
        assert_counts(instructions);
        assert_exactly(read_count(0).samples, 1);
    }
}

struct walked {
    unsigned callers;
    bool is_cut;
};

/* The callers in the one sample that an overflow at `fp` gives, each of which must be the next frame's. */
static struct walked callers_found(const struct setup *setup, const uint64_t *stack, size_t words,
                                   const uint64_t *fp)
{
    fake_reset("skylake");
    struct bp_session *session = new_sampling_session(
        setup->sampled, (struct bp_sampling){.period = PERIOD, .stacks = true, .ring_bytes = 1 << 18});
    if (setup->counted)
        assert_ok(bp_add(session, setup->counted));
    bp_set_stack(session, (uintptr_t)stack, (uintptr_t)(stack + words));
    kernel.sp = (uintptr_t)stack;
    kernel.fp = (uintptr_t)fp;
    assert_ok(bp_start(session));
    run_to_overflow();
    fake_send_nmi();

    const struct profile *profile = dump_profile();
    const struct frame *frame = &profile->frames.items[profile->frames.count - 1];
    assert_exactly(frame->address, kernel.ip);
    struct walked walked = {0};
    while (frame->caller) {
        frame = &profile->frames.items[frame->caller];
        walked.is_cut = frame->address == TRUNCATED_ADDRESS;
        if (walked.is_cut)
            break;
        assert_exactly(frame->address, RETURN_ADDRESS + walked.callers - 1); /* the call's last byte */
        walked.callers++;
    }
    return walked;
}

static void a_stack_walk_ends_at_its_limit_or_at_the_first_bad_frame(void **state)
{
    (void)state;
    static const unsigned depths[] = {1, 2, 3, 4, 7, 8, 9, BP_MAX_DEPTH - 1, BP_MAX_DEPTH, BP_MAX_DEPTH + 1};
    static uint64_t stack[2 * (BP_MAX_DEPTH + 8)];
    for (const struct setup *setup = setups; setup < setups + 2; setup++) {
        for (const unsigned *depth = depths; depth < depths + LENGTH(depths); depth++) {
            for (size_t frame = 0; frame < LENGTH(stack) / 2; frame++) {
                stack[2 * frame] = (uintptr_t)&stack[2 * frame + 2];
                stack[2 * frame + 1] = RETURN_ADDRESS + frame;
            }
            /* Null, a loop, below the stack, and half of a frame beyond its top. */
            uint64_t *last = &stack[2 * (size_t)*depth - 2];
            const uintptr_t bad[] = {0, (uintptr_t)last, (uintptr_t)stack - 16,
                                     (uintptr_t)&stack[LENGTH(stack) - 1]};
            for (unsigned i = 0; i < LENGTH(bad); i++) {
                *last = bad[i];
                const struct walked walked = callers_found(setup, stack, LENGTH(stack), stack);
                assert_int_equal(walked.callers, min_u64(*depth, BP_MAX_DEPTH));
                assert_int_equal(walked.is_cut, bad[i] || *depth > BP_MAX_DEPTH);
            }
        }
        assert_int_equal(callers_found(setup, stack, LENGTH(stack), NULL).callers, 0);
    }
}

/* ---- An NMI at every point inside a call ---- */

static const char *const swept_models[] = {"yonah", "core2", "skylake", "zx-c", "zen2", "zen4"};

static void stop_and_start(struct bp_session *session)
{
    bp_stop(session);
    assert_ok(bp_start(session));
}

static void read_while_running(struct bp_session *session)
{
    struct bp_count count;
    bp_read(session, 0, &count);
    assert_between(count.value, PERIOD / 8, 4 * PERIOD);
}

static void save_and_restore(struct bp_session *session)
{
    bp_save(session);
    bp_restore(session);
}

static void tick(struct bp_session *session)
{
    bp_tick(session, kernel.ip, 0, 0);
}

enum nmi_cause {
    NMI_OVERFLOW,
    NMI_FOREIGN,
    NMI_TIMER,
};

/* False once `point` is past the call's end. */
static bool survives_nmi_at(uint64_t point, void (*call)(struct bp_session *), const struct setup *setup,
                            enum nmi_cause cause)
{
    fake.access_ticks = 10000;
    struct bp_session *session = start_sampling(setup);
    uint64_t instructions = cause == NMI_OVERFLOW ? run_to_overflow() : PERIOD / 8;
    if (cause != NMI_OVERFLOW)
        fake_run(instructions);
    kernel.ticks_in_nmi = cause == NMI_TIMER;
    fake.points = 0;
    fake.nmi_point = point;
    call(session);
    if (fake.points <= point)
        return false;

    kernel.ticks_in_nmi = false;
    assert_exactly(kernel.answers[BP_NMI_SERVED] && cause != NMI_OVERFLOW, 0);
    assert_exactly(kernel.answers[BP_NMI_FOREIGN] && cause == NMI_OVERFLOW, 0);
    fake_run(6 * PERIOD);
    bp_stop(session);
    fake_run(PERIOD);
    assert_counts(instructions + 6 * PERIOD);
    assert_between(read_count(0).samples, 4, 14);
    assert_between(read_count(0).time_enabled_ns, instructions + 6 * PERIOD, instructions + 12 * PERIOD);
    assert_restores_registers();
    return true;
}

static void try_every_point(void (*call)(struct bp_session *), enum nmi_cause cause)
{
    for (unsigned model = 0; model < LENGTH(swept_models); model++) {
        for (const struct setup *setup = setups; setup < setups + 2; setup++) {
            uint64_t point = 0;
            do
                fake_reset(swept_models[model]);
            while (survives_nmi_at(point++, call, setup, cause));
            assert_true(point > 8);
        }
    }
}

static void try_every_cause(void (*call)(struct bp_session *))
{
    try_every_point(call, NMI_OVERFLOW);
    try_every_point(call, NMI_FOREIGN);
    try_every_point(call, NMI_TIMER);
}

static void an_nmi_may_come_anywhere_in_a_stop_or_start(void **state)
{
    (void)state;
    try_every_cause(stop_and_start);
}

static void an_nmi_may_come_anywhere_in_a_read(void **state)
{
    (void)state;
    try_every_cause(read_while_running);
}

static void an_nmi_may_come_anywhere_in_a_save_or_restore(void **state)
{
    (void)state;
    try_every_cause(save_and_restore);
}

static void an_nmi_may_come_anywhere_in_a_tick(void **state)
{
    (void)state;
    try_every_point(tick, NMI_OVERFLOW);
    try_every_point(tick, NMI_FOREIGN);
}

/* Each NMI is a tick that is due to rotate, and may find the counters half started or half stopped. */
static void a_rotation_may_come_anywhere_in_a_call(void **state)
{
    (void)state;
    void (*const calls[])(struct bp_session *) = {stop_and_start, read_while_running, save_and_restore};
    for (unsigned call = 0; call < LENGTH(calls); call++) {
        for (unsigned model = 0; model < LENGTH(swept_models); model++) {
            uint64_t point = 0;
            do {
                fake_reset(swept_models[model]);
                struct bp_session *session =
                    new_counting_session("r01c4:D,r02c4,r02c4,r02c4,r02c4,r02c4,r02c4");
                assert_ok(bp_start(session));
                fake_run(3 * PERIOD);
                kernel.ticks_in_nmi = true;
                fake.points = 0;
                fake.nmi_point = point++;
                calls[call](session);
                fake.nmi_point = fake.nmis ? fake.nmi_point : FAKE_NEVER;
                fake_run(3 * PERIOD);
                assert_restores_registers();
                assert_exactly(read_count(0).value, 6 * PERIOD);
                assert_between(read_count(1).estimate, 12 * PERIOD - 1000, 12 * PERIOD + 1000);
            } while (fake.nmis);
        }
    }
}

/* The first sample of a frequency sets the period from the time so far, which a stop or start is updating. */
static void a_half_updated_time_does_not_shorten_the_period(void **state)
{
    (void)state;
    for (uint64_t point = 0; !point || fake.nmis; point++) {
        fake_reset("skylake");
        assert_ok(bp_start(new_sampling_session(INSTRUCTIONS, (struct bp_sampling){.frequency = 1000})));
        run_to_overflow();
        fake.skid = FAKE_NEVER;
        fake.points = 0;
        fake.nmi_point = point;
        stop_and_start(kernel.session);
        fake.nmi_point = fake.nmis ? point : FAKE_NEVER;
        assert_between(dump_profile()->events[0].record.last_period, 1000, PERIOD);
    }
}

static uint64_t instructions_to_overflow(void)
{
    uint64_t highest = 0;
    for (unsigned counter = 0; counter < LENGTH(fake.registers.counters); counter++)
        highest = max_u64(highest, fake.registers.counters[counter]);
    return BIT64(fake.model.width) - highest;
}

/*
 * Here the call's own instructions cause the overflow, while some counters may have stopped and others not.
 */
static void an_overflow_may_happen_anywhere_in_a_call(void **state)
{
    (void)state;
    void (*const calls[])(struct bp_session *) = {stop_and_start, save_and_restore, tick};
    for_each_model(model)
    {
        for (const struct setup *setup = setups; setup < setups + 2; setup++) {
            for (unsigned trial = 0; trial < LENGTH(calls) * 8 * 4; trial++) {
                /* A tick serves the overflow, and there the acknowledgement has to let the counter run. */
                if (model->vendor == FAKE_ZX_C && calls[trial % LENGTH(calls)] == tick)
                    continue;
                uint64_t early = 1 + trial / LENGTH(calls) % 8;
                fake_reset(model->name);
                fake.access_cost = 1;
                fake.access_ticks = 10000;
                fake.free_handlers = true;
                fake.skid = trial / LENGTH(calls) / 8;
                struct bp_session *session = start_sampling(setup);
                uint64_t instructions = instructions_to_overflow() - early;
                fake_run(instructions);
                calls[trial % LENGTH(calls)](session);
                fake_run(6 * PERIOD);
                assert_counts(instructions + 6 * PERIOD);
                assert_between(read_count(0).samples, 4, 14);
                assert_exactly(kernel.answers[BP_NMI_FOREIGN], 0);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_overflow_is_one_sample_and_counts_stay_exact),
        cmocka_unit_test(a_foreign_nmi_is_passed_on_and_lvtpc_reopened),
        cmocka_unit_test(overflows_that_share_an_nmi_are_all_served_and_excuse_one_echo),
        cmocka_unit_test(an_nmi_that_comes_after_a_save_is_late_and_not_foreign),
        cmocka_unit_test(the_samples_of_an_nmi_that_never_comes_are_reported_lost),
        cmocka_unit_test(a_stuck_status_bit_does_not_hang_the_handler),
        cmocka_unit_test(a_stack_walk_ends_at_its_limit_or_at_the_first_bad_frame),
        cmocka_unit_test(an_nmi_may_come_anywhere_in_a_stop_or_start),
        cmocka_unit_test(an_nmi_may_come_anywhere_in_a_read),
        cmocka_unit_test(an_nmi_may_come_anywhere_in_a_save_or_restore),
        cmocka_unit_test(an_nmi_may_come_anywhere_in_a_tick),
        cmocka_unit_test(a_rotation_may_come_anywhere_in_a_call),
        cmocka_unit_test(a_half_updated_time_does_not_shorten_the_period),
        cmocka_unit_test(an_overflow_may_happen_anywhere_in_a_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
