#include "app/program/clock.h"

#include "app/program/nmi/pmu_timer.h"
#include "arch/x86/uart.h"
#include "runtime/machine.h"
#include "runtime/measure.h"

static bool is_settled; /* for this job */

bool clock_reserve_counter(const struct cpu *cpu)
{
    struct bp_session *survey = measure_open(cpu, 0);
    const bool claimed = bp_add(survey, "cycles") == BP_OK && pmu_timer_claim(survey, cpu);
    measure_close(survey);
    return claimed;
}

void clock_reserve(struct cpu *cpu)
{
    struct timer timer;
    if (is_settled)
        return;
    is_settled = true;
    if (timer_open(&timer, &machine.acpi, cpu))
        timer_close(&timer);
    else
        clock_reserve_counter(cpu);
}

void clock_release(void)
{
    pmu_timer_release();
    is_settled = false;
}

bool clock_open(struct timer *timer, struct cpu *cpu)
{
    return pmu_timer_is_claimed() ? timer_open_device(timer, &pmu_timer, &machine.acpi, cpu)
                                  : timer_open(timer, &machine.acpi, cpu);
}

bool clock_must_poll_uart(void)
{
    return machine.uart.bus >= UART_PORT && uart_isa_irq() == NO_ISA_IRQ;
}
