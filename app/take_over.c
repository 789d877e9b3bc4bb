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

static struct cpu *prepare(const char **failure)
{
    const struct uart_setup *uart = &machine.uart;
    firmware_learn(&machine.firmware, SMP_LOW_PAGES);
    machine.boot_tsc = tsc_read();
    acpi_read(&machine.acpi, machine.firmware.acpi_rsdp);
    *failure = firmware_take_memory(&machine.memory, &machine.paging);
    if (*failure ||
        (uart->bus == UART_MMIO && !paging_identity(&machine.paging, uart->address,
                                                    uart->address + UART_REGISTERS * (uint64_t)uart->stride)))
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

static void leave_firmware(void)
{
    if (machine.origin != JOB_FROM_HOST)
        printf("bareperf is taking over the machine. Its output continues on the UART at %s.\n",
               serial_port_name(&machine.uart));
    const char *failure = firmware_leave();
    console_use_serial();
    if (failure)
        machine_finish(fail(STATUS_FAILED, "cannot take over the machine: %s", failure));
}

enum status take_over(enum status (*job)(struct cpu *cpu), bool keep_firmware)
{
    const char *failure;
    struct cpu *cpu = prepare(&failure);
    if (!cpu || (keep_firmware && !firmware_output_defer(cpu, &machine.memory, machine.uart.bus)))
        return fail(STATUS_FAILED, "cannot take over the machine: %s", failure ? failure : "memory is short");
    if (keep_firmware)
        suspend_firmware(cpu);
    else
        leave_firmware();
    pending_job = job;
    cpu_enter(cpu, on_own_stack);
}
