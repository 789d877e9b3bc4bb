#include "app/machine.h"

#include <stdio.h>
#include <string.h>

#include "app/console.h"

#include "app/fault.h"
#include "app/job.h"
#include "arch/x86/access.h"
#include "arch/x86/io.h"
#include "arch/x86/ioapic.h"
#include "arch/x86/qemu.h"
#include "arch/x86/tsc.h"
#include "arch/x86/uart.h"

struct machine machine;

static enum status (*pending_job)(struct cpu *cpu);

void machine_finish(enum status status)
{
    console_end(status);
    if (machine.unattended) {
        /* Never 0, which QEMU would turn into 1, its own failure. */
        qemu_exit((uint8_t)(status + 1));
        firmware_power_off();
    } else {
        puts("Press a key on the serial line to restart.");
        for (uint8_t key; !uart_read(&key);)
            spin_pause();
        firmware_restart();
    }
    halt_for_ever();
}

const void *machine_file(const char *name, size_t *size)
{
    for (struct bytes files = machine.job_files; bytes_left(&files);) {
        const struct link_file *header = (const void *)bytes_take(&files, sizeof *header);
        const void *bytes = header ? bytes_take(&files, header->size) : NULL;
        if (bytes && strncmp(header->name, name, sizeof header->name) == 0) {
            *size = header->size;
            return bytes;
        }
        bytes_take(&files, header ? -header->size % sizeof *header : 0);
    }

    struct qemu_file file;
    if (!machine.unattended || !qemu_find_file(name, &file))
        return NULL;
    void *memory = arena_take(&machine.memory, file.size, PAGE_BYTES);
    if (!memory || !qemu_read_file(&file, memory))
        job_abandon(
            fail(STATUS_FAILED, "cannot load the %u bytes of %s; try more --memory", file.size, name));
    *size = file.size;
    return memory;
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

static void on_own_stack(struct cpu *cpu)
{
    ioapic_silence(&machine.acpi);
    smp_start(&machine.smp, cpu, &machine.acpi, &machine.paging, machine.firmware.low_pages);
    machine_finish(pending_job(cpu));
}

void machine_take_over(enum status (*job)(struct cpu *cpu))
{
    firmware_learn(&machine.firmware, SMP_LOW_PAGES);
    machine.boot_tsc = tsc_read();
    acpi_read(&machine.acpi, machine.firmware.acpi_rsdp);
    if (!machine.unattended)
        puts("bareperf is taking over the machine. Its output continues on the first serial port.");

    const char *failure = firmware_leave(&machine.memory, &machine.paging);
    console_use_serial();
    struct cpu *cpu = failure ? NULL : cpu_create(&machine.paging, 0, fault_panic);
    if (!cpu)
        machine_finish(
            fail(STATUS_FAILED, "cannot take over the machine: %s", failure ? failure : "memory is short"));
    pending_job = job;
    cpu_enter(cpu, on_own_stack);
}
