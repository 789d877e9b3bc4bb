#include "tests/unit/support/session_helpers.h"

#include "lib/profile/read.h"

struct fake_kernel kernel;

static struct capture_reader reader;

void check_between(uint64_t value, uint64_t least, uint64_t most, const char *text, const char *file,
                   int line)
{
    if (value >= least && value <= most)
        return;
    print_error("%s is %lu, not %lu to %lu, on %s\n", text, value, least, most, fake.model.name);
    if (fake.nmi_point != FAKE_NEVER)
        print_error("with an NMI at point %lu\n", fake.nmi_point);
    _fail(file, line);
}

void assert_ok(enum bp_status status)
{
    if (status != BP_OK)
        fail_msg("on %s: %s", fake.model.name, bp_error(kernel.session));
}

static void handle_nmi(void)
{
    kernel.answers[bp_nmi(kernel.session, fake.run_ip ? fake.run_ip : kernel.ip, kernel.sp, kernel.fp)]++;
    if (kernel.ticks_in_nmi)
        bp_tick(kernel.session, kernel.ip, kernel.sp, kernel.fp);
}

static void write_capture(void *context, const char *bytes, size_t size)
{
    capture_read(context, bytes, size);
}

struct bp_session *new_session(void)
{
    static char memory[BP_SESSION_BYTES + (8 << 20)];
    const struct bp_platform platform = {
        .tsc_hz = FAKE_TSC_HZ,
        .context = &reader,
        .apic_read = fake_apic_read,
        .apic_write = fake_apic_write,
        .write = write_capture,
    };
    kernel = (struct fake_kernel){.ip = 0x1000, .found = fake.registers};
    kernel.session = bp_create(&platform, memory, sizeof memory);
    assert_non_null(kernel.session);
    fake.nmi_handler = handle_nmi;
    return kernel.session;
}

struct bp_session *new_counting_session(const char *events)
{
    assert_ok(bp_add(new_session(), events));
    return kernel.session;
}

struct bp_session *new_sampling_session(const char *events, struct bp_sampling sampling)
{
    sampling.ring_bytes = sampling.ring_bytes ? sampling.ring_bytes : RING_BYTES;
    assert_ok(bp_sample(new_session(), events, &sampling));
    return kernel.session;
}

struct bp_count read_count(unsigned event)
{
    struct bp_count count;
    assert_true(bp_read(kernel.session, event, &count));
    return count;
}

void run_with_ticks(uint64_t instructions, uint64_t interval)
{
    for (; instructions >= interval; instructions -= interval) {
        fake_run(interval);
        bp_tick(kernel.session, kernel.ip, kernel.sp, kernel.fp);
    }
    fake_run(instructions);
}

const struct profile *dump_profile(void)
{
    capture_read_clear(&reader);
    reader = (struct capture_reader){0};
    bp_dump(kernel.session);
    capture_read_finish(&reader);
    assert_true(profile_is_whole(&reader.profile));
    return &reader.profile;
}

void assert_restores_registers(void)
{
    const struct fake_registers *now = &fake.registers, *found = &kernel.found;
    bp_destroy(kernel.session);
    for (unsigned i = 0; i < LENGTH(now->selects); i++)
        assert_exactly(now->selects[i], found->selects[i]);
    for_each_bit (counter, ~fake.owned)
        assert_exactly(now->counters[counter], found->counters[counter]);
    assert_exactly(now->fixed_control, found->fixed_control);
    assert_exactly(now->global_control, found->global_control);
    assert_exactly(now->global_status, found->global_status);
    assert_exactly(now->debug_control, found->debug_control);
    assert_exactly(now->offcore[0], found->offcore[0]);
    assert_exactly(now->offcore[1], found->offcore[1]);
    assert_exactly(now->lvtpc, found->lvtpc);
}
