#include "app/program/nmi/pmu_timer.h"

#include "arch/x86/core/access.h"
#include "arch/x86/core/lvt.h"
#include "arch/x86/tsc.h"
#include "lib/base/scale.h"
#include "pmu/model/registers.h"

#define RATE_TEST_US 200U
#define LEAST_CYCLES 2000U /* to let the NMI that arms it end */

static struct {
    const struct apic *apic; /* NULL unless claimed */
    uint32_t select_msr, counter_msr, global_control, global_ack;
    uint64_t bit, mask, select;
    struct {
        uint64_t select, value, global_control;
        uint32_t lvtpc;
    } found;
} counter;

bool pmu_timer_claim(const struct bp_session *survey, const struct cpu *cpu)
{
    const struct pmu *pmu = session_pmu(survey);
    const struct claim *claim = session_claim(survey);
    const struct event *cycles = &session_events(survey)->events[0];
    const counter_set usable = cycles->counters & claim->free.counters & pmu->gp_mask & ~claim->keep_alive;
    if (cycles->unsupported || !usable || !claim->lvtpc_free)
        return false;

    /* The last, as the events that only some counters take want the first. */
    const unsigned index = 63 - (unsigned)__builtin_clzll(usable);
    counter.apic = &cpu->apic;
    counter.select_msr = select_msr(pmu, index);
    counter.counter_msr = counter_msr(pmu, index);
    counter.global_control = pmu->global_control;
    counter.global_ack = pmu->global_ack;
    counter.bit = BIT64(index);
    counter.mask = low_bits(pmu->gp_width);
    counter.select = cycles->config | PERFEVTSEL_OS | PERFEVTSEL_USR | PERFEVTSEL_EN;
    counter.found.select = claim->selects[index];
    counter.found.value = claim->values[index];
    counter.found.global_control = claim->global_control;
    counter.found.lvtpc = claim->lvtpc;
    msr_write(counter.select_msr, counter.select);
    if (counter.global_control)
        msr_write(counter.global_control, claim->global_control | counter.bit);
    return true;
}

bool pmu_timer_is_claimed(void)
{
    return counter.apic;
}

static void acknowledge(void)
{
    if (counter.global_ack)
        msr_write(counter.global_ack, counter.bit);
}

void pmu_timer_release(void)
{
    if (!counter.apic)
        return;
    /* Xen refuses a select of 0. */
    if (!msr_try_write(counter.select_msr, counter.found.select))
        msr_write(counter.select_msr, INSTRUCTIONS_EVENT);
    msr_write(counter.counter_msr, counter.found.value);
    acknowledge();
    if (counter.global_control)
        msr_write(counter.global_control, counter.found.global_control);
    counter.apic->write(counter.apic->base, APIC_LVTPC, counter.found.lvtpc);
    counter.apic = NULL;
}

/* The core's clock may change later. Ticks then come early or late, and their users go by the TSC anyway. */
static uint64_t measure_rate(const struct timer *timer)
{
    (void)timer;
    msr_write(counter.counter_msr, 0);
    const uint64_t began = tsc_read();
    tsc_delay(RATE_TEST_US);
    const uint64_t cycles = msr_read(counter.counter_msr);
    return scale(cycles, tsc_hz(), tsc_read() - began);
}

static void unmask(void)
{
    counter.apic->write(counter.apic->base, APIC_LVTPC, LVT_NMI);
}

static void arm(const struct timer *timer)
{
    acknowledge();
    unmask();
    msr_write(counter.counter_msr, -max_u64(timer->armed_ticks, LEAST_CYCLES) & counter.mask);
    msr_write(counter.select_msr, counter.select | PERFEVTSEL_INT);
}

static bool has_wrapped(void)
{
    return (msr_read(counter.counter_msr) & counter.mask) <= counter.mask / 2;
}

/* A session's PMI masks LVTPC, and an overflow of ours before it is unmasked would raise nothing. */
static bool expired(const struct timer *timer)
{
    (void)timer;
    if (!has_wrapped())
        unmask();
    return has_wrapped();
}

static void silence(const struct timer *timer)
{
    (void)timer;
    msr_write(counter.select_msr, counter.select);
    acknowledge();
}

const struct timer_device pmu_timer = {"PMU's cycles", INT32_MAX, measure_rate, arm, expired, silence, true};
