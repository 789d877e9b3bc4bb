#include "app/commands/program_run.h"

#include <stdlib.h>
#include <string.h>

#include "app/job.h"
#include "arch/x86/tsc.h"
#include "lib/util/alloc.h"
#include "runtime/console.h"
#include "runtime/machine.h"

static enum status find_function(struct run *run, const char *name)
{
    const struct symbols *symbols = &run->program->symbols;
    for (size_t i = 0; name && i < symbols->count; i++)
        if (strcmp(symbols->items[i].name, name) == 0)
            run->function = symbols->items[i].address;
    return !name || run->function
               ? STATUS_OK
               : fail(STATUS_BAD_INPUT, "the program has no function '%s' that is not static", name);
}

enum status measure_begin_run(struct run *run, struct cpu *cpu, const struct settings *settings)
{
    bool chosen[MAX_CPUS] = {0};
    *run = (struct run){
        .program = allocate(1, sizeof *run->program),
        .workers = allocate(machine.smp.count, sizeof *run->workers),
        .deadline = measure_deadline(settings),
    };
    chosen[cpu->index] = true;
    if (settings->cpus)
        job_choose_cpus(settings->cpus, chosen);

    enum status status = program_open(run->program, settings->operands);
    for (unsigned i = 0; status == STATUS_OK && i < machine.smp.count; i++) {
        if (!chosen[i])
            continue;
        run->workers[run->worker_count].cpu = machine.smp.cpus[i];
        machine_use_node(machine.smp.cpus[i]->node);
        status = program_add_thread(run->program, &run->workers[run->worker_count++].thread);
    }
    machine_use_node(cpu->node);
    return status == STATUS_OK ? find_function(run, settings->function) : status;
}

/* A run leaves its sessions saved, so nothing remains to do on their CPUs. */
void measure_end_run(struct run *run)
{
    for (unsigned i = 0; i < run->worker_count; i++)
        free(run->workers[i].session);
    program_close(run->program);
    free(run->program);
    free(run->workers);
}

void measure_add_event(struct event_record *total, const struct event_record *one, bool is_first)
{
    if (is_first || total->flags & EVENT_UNSUPPORTED) {
        *total = *one;
        return;
    }
    if (one->flags & EVENT_UNSUPPORTED)
        return;
    /* If any CPU did not count the event, the sum is "not counted" too, or it would pass for the whole. */
    total->running_ns = total->running_ns && one->running_ns ? total->running_ns + one->running_ns : 0;
    total->flags |= one->flags & EVENT_MODELLED;
    total->value += one->value;
    total->minimum = total->maximum = total->estimate += one->estimate;
    total->enabled_ns += one->enabled_ns;
    total->taken += one->taken;
    total->kept += one->kept;
    total->lost += one->lost;
    total->throttled += one->throttled;
    total->cost_ns += one->cost_ns;
}

static void record_pmu(const struct run *run)
{
    const struct pmu *pmu = session_pmu(run->workers->session);
    const struct cpu *cpu = run->workers->cpu;
    char why[CAPTURE_MAX_STRING];

    measure_name_processor(pmu, cpu, why, sizeof why);
    measure_fact("processor", "%s, %s", why, cpu->apic.base ? "xAPIC" : "x2APIC");
    if (bp_pmu_problem(run->workers->session)) {
        measure_explain_no_pmu(run->workers->session, why, sizeof why);
        measure_fact("PMU", "none: %s", why);
    } else {
        measure_fact("PMU", "%s, version %u, %u general and %u fixed counters of %u bits",
                     pmu_kind_name(pmu->kind), pmu->version, bit_count(pmu->gp_mask),
                     bit_count(pmu->fixed_mask), pmu->gp_width);
    }
}

void measure_record_facts(const struct run *run)
{
    char command[CAPTURE_MAX_STRING];
    struct text text = text_over(command, sizeof command);
    for (char **word = run->program->arguments; *word; word++)
        text_add(&text, "%s%s", text.length ? " " : "", *word);

    measure_fact(FACT_COMMAND, "%s", command);
    record_pmu(run);
    measure_name_machine();
    if (machine.acpi.srat.next)
        measure_fact("memory", "of node %u, for a CPU of node %u", machine_node(), run->workers->cpu->node);
    if (run->function)
        measure_fact("function", "%s, on %u CPUs at once", program_symbol(run->program, run->function)->name,
                     run->worker_count);
    if (run->timer)
        measure_fact("timer", "%s, by NMI", run->timer);
    capture_disturbances(console_capture(), &run->disturbances);
    if (!session_knows_nmi_leak(run->workers->session))
        measure_fact("own NMIs", "no PMI arrives, so their cost is not known, and is in the counts");
    if (run->ending[0])
        console_state_failure("the program ", run->ending);
}

uint64_t measure_deadline(const struct settings *settings)
{
    return settings->timeout_ms ? tsc_after(settings->timeout_ms * 1000) : 0;
}
