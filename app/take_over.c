#include "app/take_over.h"

#include <stdio.h>

#include "app/program/fault.h"
#include "arch/x86/core/access.h"
#include "arch/x86/firmware_call.h"
#include "arch/x86/ioapic.h"
#include "arch/x86/uart.h"
#include "runtime/console.h"
#include "runtime/firmware_output.h"
#include "runtime/machine.h"
#include "runtime/serial_port.h"

static enum status (*pending_job)(struct cpu *cpu);

static void on_own_stack(struct cpu *cpu)
{
    if (!firmware_output_is_open())
        ioapic_silence(&machine.acpi);
    smp_start(&machine.smp, cpu, &machine.acpi, &machine.paging, machine.firmware.low_pages);
    machine_finish(pending_job(cpu));
}

/* NULL on failure. If `error` is then still empty, memory is short. */
static struct cpu *prepare(struct text *error)
{
    const struct uart_setup *uart = &machine.uart;
    firmware_get_facts(&machine.firmware, SMP_LOW_PAGES);
    machine.boot_tsc = tsc_read();
    acpi_read(&machine.acpi, machine.firmware.acpi_rsdp);
    if (!firmware_claim_memory(&machine.memory, &machine.paging, error))
        return NULL;
    const uint64_t uart_end = uart->address + UART_REGISTERS * (uint64_t)uart->stride;
    if (uart->bus == UART_MMIO && !paging_identity(&machine.paging, uart->address, uart_end))
        return NULL;
    return cpu_create(&machine.paging, 0, fault_panic);
}

static void suspend_firmware(struct cpu *cpu)
{
    uart_open();
    remark("%s, so the firmware's boot services stay up. Interrupts are masked while a job runs",
           machine.uart.bus < UART_PORT ? "there is no UART" : "the results go to the disk too");
    cpu->keeps_apic_mode = true;
    firmware_suspend();
    firmware_call_prepare(&machine.acpi);
}

static void leave_firmware(struct text *error)
{
    if (machine.origin != JOB_FROM_HOST)
        printf("bareperf is taking over the machine. Its output continues on the UART at %s.\n",
               serial_port_name(&machine.uart));
    const bool left = firmware_exit_boot_services(error);
    console_use_serial();
    if (!left)
        machine_finish(fail(STATUS_FAILED, "cannot take over the machine: %s", error->chars));
}

enum status take_over(enum status (*job)(struct cpu *cpu), bool keep_firmware)
{
    char message[128];
    struct text error = text_over(message, sizeof message);
    struct cpu *cpu = prepare(&error);
    if (!cpu || (keep_firmware && !firmware_output_defer(cpu, &machine.memory, machine.uart.bus)))
        return fail(STATUS_FAILED, "cannot take over the machine: %s",
                    error.length ? message : "memory is short");
    if (keep_firmware)
        suspend_firmware(cpu);
    else
        leave_firmware(&error);
    pending_job = job;
    cpu_enter(cpu, on_own_stack);
}
