#include "app/measure.h"

#include <stdlib.h>
#include <string.h>

#include "app/console.h"
#include "app/job.h"
#include "app/machine.h"
#include "arch/x86/hypervisor.h"
#include "arch/x86/tsc.h"
#include "pmu/fidelity.h"

/* From malloc, whose blocks are aligned enough that the session starts where its memory does. */
struct bp_session *measure_open(const struct cpu *cpu, size_t extra_bytes)
{
    struct bp_platform platform = machine_platform(cpu);
    size_t size = BP_SESSION_BYTES + extra_bytes;
    struct bp_session *session = bp_create(&platform, malloc(size), size);
    if (!session)
        job_abandon(fail(STATUS_FAILED,
                         "there is no room for a session of %zu MiB; try a smaller --ring or more --memory",
                         size >> 20));
    return session;
}

void measure_close(struct bp_session *session)
{
    bp_destroy(session);
    free(session);
}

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
        status = program_add_thread(run->program, &run->workers[run->worker_count++].thread);
    }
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
    /* A sum with a part missing would pass for the whole. */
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

char *measure_asked_events(const struct settings *settings)
{
    char *list = NULL;
    for (unsigned i = 0; i < settings->events.count; i++) {
        char *longer = format_string("%s%s%s", list ? list : "", list ? "," : "", settings->events.items[i]);
        free(list);
        list = longer;
    }
    return list;
}

enum status measure_check_events(const struct bp_session *session, const struct settings *settings)
{
    const struct event_list *list = &session->counters.list;
    for (const struct event *event = list->events; event < list->events + list->count; event++) {
        if (settings->exact_only && fidelity_of(event) == FIDELITY_MODELLED)
            return fail(STATUS_BAD_INPUT,
                        "%s would come from the emulator's model, and not from a measurement\n"
                        "instructions, branches, L1-dcache-loads and L1-dcache-stores are exact; "
                        "--target vpmu gives the modelled events too",
                        event->name);
        if (event->unsupported && !bp_pmu_problem(session))
            remark("cannot count %s: %s", event->name, event->unsupported);
        else if (!event->unsupported && event->role != ROLE_CLOCK && !event->os)
            remark("%s counts only ring 3, and programs run in ring 0 here", event->name);
    }
    return STATUS_OK;
}

void measure_explain_no_pmu(const struct bp_session *session, char *text, size_t capacity)
{
    snprintf(text, capacity, "%s; %s", bp_pmu_problem(session), hypervisor_pmu_remedy());
}

enum status measure_refuse(const struct bp_session *session, enum bp_status status)
{
    return fail(status == BP_ERR_EVENT || status == BP_ERR_USAGE ? STATUS_BAD_INPUT : STATUS_FAILED, "%s",
                bp_error(session));
}

__attribute__((format(printf, 2, 3))) static void fact(const char *key, const char *format, ...)
{
    char value[CAPTURE_MAX_STRING];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    capture_fact(console_capture(), key, value);
}

void measure_name_processor(const struct pmu *pmu, const struct cpu *cpu, char *text, size_t capacity)
{
    const char *core = pmu_core_name(pmu);
    snprintf(text, capacity, "%s-%u-%X-%X%s%s, CPU %u", pmu->cpu.vendor_name, pmu->cpu.family, pmu->cpu.model,
             pmu->cpu.stepping, core ? ", " : "", core ? core : "", cpu->index);
}

static void record_pmu(const struct run *run)
{
    const struct pmu *pmu = &run->workers->session->counters.pmu;
    const struct cpu *cpu = run->workers->cpu;
    char why[CAPTURE_MAX_STRING];

    measure_name_processor(pmu, cpu, why, sizeof why);
    fact("processor", "%s, %s", why, cpu->apic.base ? "xAPIC" : "x2APIC");
    if (bp_pmu_problem(run->workers->session)) {
        measure_explain_no_pmu(run->workers->session, why, sizeof why);
        fact("PMU", "none: %s", why);
    } else {
        fact("PMU", "%s, version %u, %u general and %u fixed counters of %u bits", pmu_kind_name(pmu->kind),
             pmu->version, bit_count(pmu->gp_mask), bit_count(pmu->fixed_mask), pmu->gp_width);
    }
}

void measure_record_facts(const struct run *run)
{
    char command[CAPTURE_MAX_STRING];
    struct text text = text_over(command, sizeof command);
    for (char **word = run->program->arguments; *word; word++)
        text_add(&text, "%s%s", text.length ? " " : "", *word);

    fact(FACT_COMMAND, "%s", command);
    record_pmu(run);
    if (fidelity_is_emulated())
        fact(FACT_EMULATOR, "QEMU, so times are not a real machine's");
    else if (hypervisor_name())
        fact("hypervisor", "%s", hypervisor_name());
    if (run->function)
        fact("function", "%s, on %u CPUs at once", program_symbol(run->program, run->function)->name,
             run->worker_count);
    if (run->timer)
        fact("timer", "%s, by NMI", run->timer);
    if (run->foreign_nmis)
        fact("other NMIs", "%lu foreign NMIs were ignored", run->foreign_nmis);
    if (run->ending[0])
        fact("failure", "the program %s", run->ending);
}

uint64_t measure_deadline(const struct settings *settings)
{
    return settings->timeout_ms ? tsc_after(settings->timeout_ms * 1000) : 0;
}
