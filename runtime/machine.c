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

void machine_read_acpi(unsigned avoided)
{
    struct acpi *acpi = &machine.acpi;
    machine.avoided = avoided;
    acpi_read(acpi, avoided & AVOID_ACPI ? NULL : machine.firmware.acpi_rsdp);
    acpi->avoids_pit = avoided & AVOID_PIT;
    if (avoided & AVOID_HPET)
        acpi->hpet = 0;
    if (avoided & AVOID_IOMMU)
        acpi->iommu_count = 0;
    if (avoided & AVOID_CPUS)
        acpi->cpu_count = acpi->cpus_past_limit = 0;
}

static void switch_node(unsigned index)
{
    machine.nodes.items[machine.node_in_use].memory = machine.memory;
    machine.memory = machine.nodes.items[index].memory;
    machine.node_in_use = index;
}

bool machine_use_node(uint64_t id)
{
    const unsigned index = nodes_find(&machine.nodes, id);
    switch_node(index < machine.nodes.count ? index : 0);
    return index < machine.nodes.count;
}

void machine_use_first_node(void)
{
    switch_node(0);
}

uint32_t machine_node(void)
{
    return machine.nodes.items[machine.node_in_use].id;
}

struct arena *machine_heap(void)
{
    return machine.node_in_use ? &machine.nodes.items[0].memory : &machine.memory;
}

const char *machine_memory_advice(void)
{
    return machine.origin == JOB_FROM_HOST ? MEMORY_ADVICE : "";
}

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

void machine_give_back_processors(void)
{
    if (!machine.owes_processors || cpu_current() != machine.smp.cpus[0])
        return;
    firmware_run(firmware_restore_processors);
    machine.owes_processors = false;
    for (unsigned i = 1; i < machine.smp.count; i++)
        machine.smp.cpus[i]->online = false;
}

/* Runtime services may read the BIOS data area, which is inside our guard against null pointers. */
static void reset(void (*how)(void))
{
    if (machine.paging.root)
        paging_identity(&machine.paging, 0, NULL_GUARD_BYTES);
    firmware_run(how);
}

/* A stick powers off, as a restart would boot it again. With a screen we wait, so that it can be read. */
void machine_finish(enum status status)
{
    const bool restarts = machine.is_damaged && machine.is_serving;
    if (restarts)
        remark("the target restarts");
    console_end(status);
    firmware_output_end(true);
    machine_give_back_processors();
    if (restarts)
        reset(firmware_restart);
    if (machine.origin == JOB_FROM_HOST)
        qemu_exit((uint8_t)(status + 1)); /* never 0, which QEMU would turn into 1, its own failure */
    else if (machine.origin == JOB_TYPED)
        wait_for_key("Press a key to restart.");
    else if (firmware_output_has_screen())
        wait_for_key("Press a key to power off.");
    /* Asked to power off after boot services, U-Boot may restart, and the stick would run again. */
    if (machine.origin == JOB_TYPED)
        reset(firmware_restart);
    else if (firmware_output_is_open() || !firmware_is_u_boot(&machine.firmware))
        reset(firmware_power_off);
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
    const bool has_pmi = !(machine.avoided & AVOID_PMI);
    return (struct bp_platform){
        .tsc_hz = tsc_hz(),
        .context = cpu->apic.base,
        .apic_read = has_pmi ? cpu->apic.read : NULL,
        .apic_write = has_pmi ? cpu->apic.write : NULL,
        .event_tables = machine.event_tables,
        .event_tables_size = machine.event_tables_size,
    };
}
