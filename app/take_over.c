#include "app/take_over.h"

#include <stdio.h>

#include "app/processors.h"
#include "app/program/fault.h"
#include "app/steps.h"
#include "arch/x86/core/access.h"
#include "arch/x86/early_trap.h"
#include "arch/x86/firmware_call.h"
#include "arch/x86/ioapic.h"
#include "arch/x86/iommu.h"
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
    iommu_stop_remapping(&machine.acpi);
    processors_list(cpu);
    machine_finish(pending_job(cpu));
}

/* NULL on failure. If `error` is then still empty, memory is short. */
static struct cpu *prepare(struct text *error)
{
    const struct uart_setup *uart = &machine.uart;
    struct apic apic;
    step_mark("reading the firmware's tables");
    firmware_get_facts(&machine.firmware, SMP_LOW_PAGES);
    machine.boot_tsc = tsc_read();
    machine_read_acpi(machine.avoided);
    step_mark("taking the machine over");
    apic_find(&apic);
    const uint32_t node = acpi_node_of_cpu(&machine.acpi, apic.id);
    if (!firmware_claim_memory(&machine.nodes, &machine.acpi, node, &machine.memory, &machine.paging, error))
        return NULL;
    const uint64_t uart_end = uart->address + UART_REGISTERS * (uint64_t)uart->stride;
    if (uart->bus == UART_MMIO && !paging_identity(&machine.paging, uart->address, uart_end))
        return NULL;
    struct cpu *cpu = cpu_create(&machine.paging, 0, fault_panic);
    if (cpu)
        cpu->node = node;
    return cpu;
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
    if (keep_firmware)
        early_trap_end();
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
