#include "runtime/measure.h"

#include <stdlib.h>
#include <string.h>

#include "arch/x86/core/hypervisor.h"
#include "pmu/driver/vpmu_query.h"
#include "runtime/console.h"
#include "runtime/machine.h"

/* malloc's blocks are so aligned that the session starts where its memory does, so free() can take it. */
struct bp_session *measure_open(const struct cpu *cpu, size_t extra_bytes)
{
    struct bp_platform platform = machine_platform(cpu);
    size_t size = BP_SESSION_BYTES + extra_bytes;
    struct bp_session *session = bp_create(&platform, malloc(size), size);
    if (!session)
        machine_abandon_job(fail(STATUS_FAILED,
                                 "there is no room for a session of %zu MiB; try a smaller --ring%s",
                                 size >> 20, machine_memory_advice()));
    return session;
}

void measure_close(struct bp_session *session)
{
    bp_destroy(session);
    free(session);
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
    const struct event_list *list = session_events(session);
    for (const struct event *event = list->events; event < list->events + list->count; event++) {
        if (settings->exact_only && fidelity_of(event) == FIDELITY_MODELLED)
            return fail(STATUS_BAD_INPUT,
                        "%s would come from the emulator's model, and not from a measurement\n"
                        "instructions, branches, L1-dcache-loads and L1-dcache-stores are exact; "
                        "--target vpmu gives the modelled events too",
                        event->name);
        if (event->unsupported && !bp_pmu_problem(session))
            remark("cannot count %s: %s", event->name, event->unsupported);
        else if (!event->unsupported && event->role != ROLE_CLOCK && !event->os &&
                 !session_defaults_to_ring_3(session))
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

void measure_fact(const char *key, const char *format, ...)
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

void measure_name_machine(void)
{
    if (hypervisor_is_emulator())
        measure_fact(FACT_EMULATOR, "%s", vpmu_is_present() ? EMULATOR_VPMU : EMULATOR_STOCK);
    else if (hypervisor_name())
        measure_fact("hypervisor", "%s", hypervisor_name());
}
