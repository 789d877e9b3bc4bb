#include "runtime/machine.h"

#include <stdio.h>

#include "arch/x86/io.h"
#include "arch/x86/qemu.h"
#include "arch/x86/tsc.h"
#include "arch/x86/uart.h"
#include "runtime/console.h"
#include "runtime/firmware_output.h"
#include "runtime/serial_port.h"

struct machine machine;

void machine_use_com1(void)
{
    serial_port_choose(&machine.uart, "com1");
    console_use_serial();
}

static void wait_for_key(const char *prompt)
{
    puts(prompt);
    for (uint8_t key; !firmware_output_is_open() && !uart_read(&key);)
        spin_pause();
    if (firmware_output_is_open())
        firmware_input_read();
}

/* A stick powers off, as a restart would boot it again. With a screen we wait, so that it can be read. */
void machine_finish(enum status status)
{
    const bool restarts = machine.is_damaged && machine.is_serving;
    if (restarts)
        remark("the target restarts");
    console_end(status);
    firmware_output_end(true);
    if (restarts)
        firmware_run(firmware_restart);
    if (machine.origin == JOB_FROM_HOST)
        qemu_exit((uint8_t)(status + 1)); /* never 0, which QEMU would turn into 1, its own failure */
    else if (machine.origin == JOB_TYPED)
        wait_for_key("Press a key to restart.");
    else if (firmware_output_has_screen())
        wait_for_key("Press a key to power off.");
    firmware_run(machine.origin == JOB_TYPED ? firmware_restart : firmware_power_off);
    halt_for_ever();
}

void machine_abandon_job(enum status status)
{
    if (machine.abandon_job)
        machine.abandon_job(status);
    machine_finish(status);
}

struct bp_platform machine_platform(const struct cpu *cpu)
{
    return (struct bp_platform){
        .tsc_hz = tsc_hz(),
        .context = cpu->apic.base,
        .apic_read = cpu->apic.read,
        .apic_write = cpu->apic.write,
        .event_tables = machine.event_tables,
        .event_tables_size = machine.event_tables_size,
    };
}
