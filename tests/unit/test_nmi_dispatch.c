/* The NMI dispatcher on the fake PMU, with a fake timer and one source of the owner's. */
#include "runtime/nmi/dispatch.h"
#include "tests/unit/support/session_helpers.h"

#define PERIOD     UINT64_C(1000000)
#define SOON       (NMI_ECHO_US * 1000 / 2)
#define MUCH_LATER (NMI_ECHO_US * 1000 * 2)

static struct nmi_dispatcher dispatcher;
static struct timer timer;
static bool timer_due, own_due, ours;
static struct nmi served;
static bool served_while_running;

uint64_t tsc_hz(void)
{
    return FAKE_TSC_HZ;
}

bool timer_expired(const struct timer *asked)
{
    assert_ptr_equal(asked, &timer);
    return timer_due;
}

static unsigned serve(void *context, const struct nmi *nmi)
{
    unsigned sources = own_due;
    assert_ptr_equal(context, &served);
    served = *nmi;
    served_while_running = session_is_running(kernel.session);
    timer_due = own_due = false;
    return sources;
}

static void handle_nmi(void)
{
    ours = bp_nmi(kernel.session, kernel.ip, 0, 0) != BP_NMI_FOREIGN;
}

static void begin(const char *hypervisor)
{
    fake_reset("skylake");
    new_sampling_session(INSTRUCTIONS, (struct bp_sampling){.period = PERIOD});
    session_set_hook(kernel.session, nmi_dispatch, &dispatcher, true);
    assert_ok(bp_start(kernel.session));
    fake.hypervisor = hypervisor;
    fake.skid = FAKE_NEVER;
    fake.nmi_handler = handle_nmi;
    dispatcher = nmi_dispatcher(serve, &served);
    dispatcher.timer = &timer;
}

static void overflow(void)
{
    while (!fake.pmi_in_flight)
        fake_run(PERIOD / 100);
}

/* Whether the dispatcher claims an NMI that comes `instructions` later, which moves the address on too. */
static bool claims_nmi_after(uint64_t instructions)
{
    fake_run(instructions);
    kernel.ip += instructions;
    fake_send_nmi();
    return ours;
}

static void one_nmi_serves_every_source_with_the_counters_paused(void **state)
{
    (void)state;
    begin(NULL);
    overflow();
    timer_due = own_due = true;
    assert_true(claims_nmi_after(0));
    assert_int_equal(served.pmu, BP_NMI_SERVED);
    assert_true(served.timer_expired && served.explained && served.was_counting);
    assert_false(served_while_running || own_due);
    assert_true(session_is_running(kernel.session));
    assert_int_equal(read_count(0).samples, 1);
}

static void nmis_that_nobody_explains_are_foreign(void **state)
{
    (void)state;
    begin(NULL);
    assert_false(claims_nmi_after(0));
    assert_false(served.explained);

    /* One source alone leaves no echo, even in a loop so tight that the address is the same. */
    timer_due = true;
    assert_true(claims_nmi_after(0));
    assert_false(claims_nmi_after(0));
    own_due = true;
    assert_true(claims_nmi_after(0));
    assert_false(claims_nmi_after(0));
    assert_int_equal(dispatcher.foreign, 3);
}

static void two_sources_in_one_nmi_leave_one_prompt_echo(void **state)
{
    (void)state;
    begin(NULL);
    timer_due = own_due = true;
    assert_true(claims_nmi_after(0));
    assert_true(claims_nmi_after(SOON));
    assert_false(claims_nmi_after(0));

    timer_due = own_due = true;
    assert_true(claims_nmi_after(0));
    assert_false(claims_nmi_after(MUCH_LATER));

    /* A guest that was not scheduled for a while has still not moved on. */
    timer_due = own_due = true;
    assert_true(claims_nmi_after(0));
    fake.tsc += MUCH_LATER;
    assert_true(claims_nmi_after(0));
}

static void an_echo_that_serves_a_source_leaves_another(void **state)
{
    (void)state;
    begin(NULL);
    timer_due = own_due = true;
    assert_true(claims_nmi_after(0));
    timer_due = true;
    assert_true(claims_nmi_after(0));
    assert_true(claims_nmi_after(0));
    assert_false(claims_nmi_after(0));
}

static void xen_repeats_a_timers_nmi_however_late(void **state)
{
    (void)state;
    begin("XenVMMXenVMM");
    timer_due = true;
    assert_true(claims_nmi_after(0));
    assert_true(claims_nmi_after(MUCH_LATER));
    assert_false(claims_nmi_after(0));
}

static void a_direct_handlers_verdict_stands(void **state)
{
    (void)state;
    begin(NULL);
    assert_true(nmi_dispatch(&dispatcher, &(struct nmi){.pmu = BP_NMI_LATE}));
    assert_int_equal(dispatcher.foreign, 0);
}

static void it_works_with_no_counters_and_no_timer(void **state)
{
    (void)state;
    begin(NULL);
    bp_destroy(kernel.session);
    dispatcher.timer = NULL;
    timer_due = true;
    assert_false(claims_nmi_after(0));
    own_due = true;
    assert_true(claims_nmi_after(0));
    assert_false(served.was_counting || served.timer_expired);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_nmi_serves_every_source_with_the_counters_paused),
        cmocka_unit_test(nmis_that_nobody_explains_are_foreign),
        cmocka_unit_test(two_sources_in_one_nmi_leave_one_prompt_echo),
        cmocka_unit_test(an_echo_that_serves_a_source_leaves_another),
        cmocka_unit_test(xen_repeats_a_timers_nmi_however_late),
        cmocka_unit_test(a_direct_handlers_verdict_stands),
        cmocka_unit_test(it_works_with_no_counters_and_no_timer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
