#include "runtime/serial_wait.h"

#include "arch/x86/io.h"
#include "arch/x86/ioapic.h"
#include "arch/x86/tsc.h"
#include "arch/x86/uart.h"
#include "runtime/machine.h"

#define TEST_TIMEOUT_US 100000U

static bool interrupt_works;

void serial_wait_test_interrupt(void)
{
    const struct apic *apic = &cpu_current()->apic;
    if (apic_wake_is_pending(apic))
        smp_halt();
    if (!ioapic_route(&machine.acpi, uart_isa_irq(), VECTOR_WAKE, apic->id))
        return;
    uart_raise_interrupt();
    for (uint64_t deadline = tsc_after(TEST_TIMEOUT_US); !interrupt_works && !tsc_passed(deadline);)
        interrupt_works = apic_wake_is_pending(apic);
    uart_interrupt_on_input(false);
    ioapic_mask(&machine.acpi, uart_isa_irq());
    if (interrupt_works)
        smp_halt(); /* returns at once, having taken the interrupt */
}

/* NULL if a program has loaded an IDT of its own, which would not know the wake-up interrupt. */
static const struct cpu *own_cpu(void)
{
    const struct cpu *cpu = cpu_current();
    for (unsigned i = 0; i < machine.smp.count; i++)
        if (machine.smp.cpus[i] == cpu)
            return cpu;
    return NULL;
}

struct serial_wait serial_wait_begin(void)
{
    const struct cpu *cpu = own_cpu();
    uart_hold_input();
    struct serial_wait wait = {.saved_route = ioapic_save(&machine.acpi, uart_isa_irq())};
    wait.halts =
        interrupt_works && cpu && ioapic_route(&machine.acpi, uart_isa_irq(), VECTOR_WAKE, cpu->apic.id);
    return wait;
}

uint8_t serial_wait_byte(const struct serial_wait *wait)
{
    uint8_t byte;
    /* The interrupt is an edge. Enabling it afresh makes one for a byte that is there already. */
    uart_interrupt_while_held(wait->halts);
    do
        wait->halts ? smp_halt() : spin_pause();
    while (!uart_read_held(&byte));
    uart_interrupt_while_held(false);
    return byte;
}

void serial_wait_end(const struct serial_wait *wait)
{
    ioapic_restore(&machine.acpi, uart_isa_irq(), wait->saved_route);
    uart_release_input();
}
