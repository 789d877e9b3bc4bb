#include "app/processors.h"

#include "app/steps.h"
#include "runtime/firmware_output.h"
#include "runtime/machine.h"

static bool firmware_agrees;

static struct cpu *create(const struct cpu *boot_cpu, uint32_t apic_id)
{
    const uint32_t node = acpi_node_of_cpu(&machine.acpi, apic_id);
    machine_use_node(node);
    struct cpu *cpu = cpu_create(&machine.paging, machine.smp.count, boot_cpu->on_fault);
    machine_use_first_node();
    if (cpu) {
        cpu->apic.id = apic_id;
        cpu->node = node;
        cpu->keeps_apic_mode = boot_cpu->keeps_apic_mode;
    }
    return cpu;
}

void processors_list(struct cpu *boot_cpu)
{
    struct smp *smp = &machine.smp;
    const uintptr_t low_pages = machine.firmware.low_pages;
    smp_idle_deeply(!(machine.avoided & AVOID_MWAIT));
    boot_cpu->online = true;
    smp->cpus[smp->count++] = boot_cpu;
    smp->missing = machine.acpi.cpus_past_limit;
    for (const uint32_t *id = machine.acpi.apic_ids; id < machine.acpi.apic_ids + machine.acpi.cpu_count;
         id++) {
        if (*id == boot_cpu->apic.id)
            continue;
        struct cpu *cpu =
            low_pages && smp->count < MAX_CPUS && smp_can_reach(boot_cpu, *id) ? create(boot_cpu, *id) : NULL;
        if (cpu && (firmware_output_is_open() || smp_start(boot_cpu, cpu, low_pages)))
            smp->cpus[smp->count++] = cpu;
        else
            smp->missing++;
    }
}

static void withdraw(void)
{
    firmware_agrees = firmware_withdraw_processors();
}

static void withdraw_once(void)
{
    if (machine.owes_processors)
        return;
    step_mark("starting the other processors");
    firmware_run(withdraw);
    machine.owes_processors = true;
    if (!firmware_agrees)
        remark("the firmware will not give up its processors, and may hang if it uses one after this job");
}

unsigned processors_take(const bool wanted[])
{
    unsigned failed = 0;
    for (unsigned i = 1; i < machine.smp.count; i++) {
        if (!wanted[i] || machine.smp.cpus[i]->online)
            continue;
        withdraw_once();
        failed += !smp_start(machine.smp.cpus[0], machine.smp.cpus[i], machine.firmware.low_pages);
    }
    return failed;
}
