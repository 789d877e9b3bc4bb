/* Which registers a session takes, and that it gives them back. */
#include <string.h>

#include "tests/unit/support/session_helpers.h"

#define KVM "KVMKVMKVM"
#define XEN "XenVMMXenVMM"

#define WATCHDOG_SELECT 0x4305C4U /* enabled in every ring, at 5 events an instruction */
#define GUEST_COST      300U      /* so that a counter on trial has something to count */

static bool is_taken(const char *name)
{
    struct bp_register description;
    for (unsigned i = 0; bp_register(kernel.session, i, &description); i++)
        if (strcmp(description.name, name) == 0)
            return description.taken;
    fail_msg("%s has no register %s", fake.model.name, name);
    return false;
}

static void every_register_is_restored(void **state)
{
    (void)state;
    for_each_model(model)
    {
        for (unsigned i = 0; i < model->general; i++)
            fake.registers.counters[i] = 1000 + i;
        for (unsigned i = 0; i < model->fixed; i++)
            fake.registers.counters[FAKE_FIXED + i] = BIT64(35) + i;
        new_session();
        assert_null(bp_pmu_problem(kernel.session));
        assert_restores_registers();

        struct bp_session *session = new_sampling_session("cycles", (struct bp_sampling){.period = 100000});
        assert_ok(bp_add(session, INSTRUCTIONS ",r02c4,r04c4,r05c4,r06c4,r07c4,r08c4,r09c4,r0ac4,r0bc4"));
        assert_ok(bp_start(session));
        run_with_ticks(20000000, 2000000);
        assert_restores_registers();
    }
}

static void filters_and_paired_counters_are_restored(void **state)
{
    (void)state;
    fake_reset("skylake");
    fake.registers.offcore[0] = 0x10004;
    assert_ok(bp_start(new_counting_session("cpu/event=0xb7,umask=1,offcore_rsp=0x10001/,"
                                            "cpu/event=0xb7,umask=1,offcore_rsp=0x10002/,"
                                            "cpu/event=0xb7,umask=1,offcore_rsp=0x10001/")));
    fake_run(1000);
    assert_exactly(read_count(0).value, 1000);
    assert_exactly(read_count(1).value, 2000);
    assert_exactly(read_count(2).value, 1000);
    assert_restores_registers();

    fake_reset("zen4");
    assert_ok(bp_start(new_counting_session("r0f03")));
    assert_exactly(fake.registers.selects[1], 0x0F004000FF);
    assert_restores_registers();
}

static void the_firmwares_counters_are_left_running(void **state)
{
    (void)state;
    for_each_model(model)
    {
        fake.owned = BIT64(0) | (model->fixed ? FIXED(1) : 0);
        fake.registers.selects[0] = WATCHDOG_SELECT;
        fake.registers.fixed_control = model->fixed ? 0x30 : 0;
        fake.registers.global_control |= fake.owned & FIXED(1);

        struct bp_session *session = new_sampling_session("cycles", (struct bp_sampling){.period = 100000});
        assert_true(is_taken(model->vendor == FAKE_AMD ? "PERF_CTL0" : "PERFEVTSEL0"));
        assert_false(is_taken(model->vendor == FAKE_AMD ? "PERF_CTL1" : "PERFEVTSEL1"));
        assert_ok(bp_start(session));
        /* They have counted the calibration too. */
        const uint64_t general = fake.registers.counters[0], fixed = fake.registers.counters[FAKE_FIXED + 1];
        fake_run(1000000);
        assert_exactly(read_count(0).value, 3000000);
        assert_restores_registers();
        assert_exactly(fake.registers.counters[0] - general, 5000000);
        assert_exactly(fake.registers.counters[FAKE_FIXED + 1] - fixed, model->fixed ? 3000000 : 0);
    }
}

static void a_counter_taken_before_the_first_start_is_left_alone(void **state)
{
    (void)state;
    fake_reset("skylake");
    struct bp_session *session = new_counting_session("r02c4");
    fake.owned = BIT64(0);
    kernel.found.selects[0] = fake.registers.selects[0] = 0x3C; /* a code alone is a claim */
    assert_ok(bp_start(session));
    fake_run(1000);
    assert_exactly(read_count(0).value, 2000);
    assert_restores_registers();
}

static void nothing_is_counted_without_a_free_counter(void **state)
{
    (void)state;
    fake_reset("k10");
    fake.owned = 0xF;
    for_each_bit (counter, fake.owned)
        fake.registers.selects[counter] = WATCHDOG_SELECT;
    assert_has_text(bp_pmu_problem(new_session()), "owns every counter");
    assert_int_equal(bp_sample(kernel.session, "cycles", &(struct bp_sampling){.period = 1000}),
                     BP_ERR_NO_PMU);

    fake_reset("zen2");
    fake.ignores_writes = true;
    assert_has_text(bp_pmu_problem(new_counting_session("cycles,task-clock")), "no counter kept a value");
    assert_ok(bp_start(kernel.session));
    fake_run(1000000);
    assert_false(read_count(0).supported);
    assert_between(read_count(1).value, 1000000, 1000010);
}

static void an_lvtpc_with_another_owner_allows_counting_alone(void **state)
{
    (void)state;
    fake_reset("skylake");
    fake.registers.lvtpc = 0xEE; /* an ordinary interrupt */
    struct bp_session *session = new_counting_session(INSTRUCTIONS);
    assert_int_equal(bp_sample(session, "cycles", &(struct bp_sampling){.period = 1000}), BP_ERR_NO_PMU);
    assert_has_text(bp_error(session), "LVTPC belongs to someone else");
    assert_ok(bp_start(session));
    fake_run(1000);
    assert_exactly(fake.registers.lvtpc, 0xEE);
    assert_exactly(read_count(0).value, 1000);
    assert_restores_registers();
}

static void a_freeze_on_pmi_is_lifted_and_put_back(void **state)
{
    (void)state;
    for_each_model(model)
    {
        if (model->vendor == FAKE_AMD || model->version < 2)
            continue;
        fake.registers.debug_control = BIT64(12) | BIT64(0);
        new_sampling_session(INSTRUCTIONS, (struct bp_sampling){.period = 100000});
        fake.registers.global_status = model->version >= 4 ? BIT64(59) : 0; /* frozen by an earlier owner */
        assert_ok(bp_start(kernel.session));
        fake_run(1000000);
        assert_exactly(read_count(0).value, 1000000);
        assert_restores_registers();
    }
}

static void a_guest_leaves_out_a_counter_that_stands_still(void **state)
{
    (void)state;
    fake_reset("skylake");
    fake.hypervisor = KVM;
    fake.access_cost = GUEST_COST;
    fake.frozen = BIT64(0) | FIXED(1);
    assert_ok(bp_start(new_counting_session("cycles,r02c4,cpu/event=0xb7,umask=1,offcore_rsp=0x10001/")));
    fake_run(1000);
    bp_stop(kernel.session);
    assert_true(is_taken("PMC0") && is_taken("FIXED_CTR1") && !is_taken("PMC1"));
    assert_exactly(read_count(0).value, 3000);
    assert_exactly(read_count(1).value, 2000);
    assert_false(read_count(2).supported);
    assert_restores_registers();
}

/* Xen's vpmu=ipc admits three codes, and 0 is not one of them. */
static bool vpmu_ipc_refuses(uint32_t msr, uint64_t value)
{
    uint64_t code = value & 0xFFFF;
    return msr >= 0x186 && msr <= 0x189 && code != 0x003C && code != 0x013C && code != 0x00C0;
}

static void selects_that_cannot_be_zeroed_are_free_for_the_next_session(void **state)
{
    (void)state;
    fake_reset("nehalem");
    fake.hypervisor = XEN;
    fake.access_cost = GUEST_COST;
    fake.refuses = vpmu_ipc_refuses;
    for (unsigned round = 0; round < 2; round++) {
        assert_ok(bp_start(new_counting_session("instructions,instructions,instructions,r02c4")));
        fake_run(1000);
        bp_destroy(kernel.session);
        for (unsigned event = 0; event < 3; event++)
            assert_exactly(read_count(event).value, 1000);
        assert_false(read_count(3).supported);
        for (unsigned i = 0; i < fake.model.general; i++)
            assert_exactly(fake.registers.selects[i] >> 16, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_register_is_restored),
        cmocka_unit_test(filters_and_paired_counters_are_restored),
        cmocka_unit_test(the_firmwares_counters_are_left_running),
        cmocka_unit_test(a_counter_taken_before_the_first_start_is_left_alone),
        cmocka_unit_test(nothing_is_counted_without_a_free_counter),
        cmocka_unit_test(an_lvtpc_with_another_owner_allows_counting_alone),
        cmocka_unit_test(a_freeze_on_pmi_is_lifted_and_put_back),
        cmocka_unit_test(a_guest_leaves_out_a_counter_that_stands_still),
        cmocka_unit_test(selects_that_cannot_be_zeroed_are_free_for_the_next_session),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
