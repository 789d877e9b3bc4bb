#include "lab/bench/plan.h"

#include <stdlib.h>
#include <string.h>

#include "pmu/driver/vpmu_query.h"
#include "pmu/events/constraints.h"
#include "pmu/model/registers.h"

#define LEAF_POWER     6U
#define HAS_APERF      BIT64(0)
#define MSR_IA32_MPERF 0xE7U
#define MSR_IA32_APERF 0xE8U

struct bp_session *plan_session(struct plan *plan)
{
    struct bp_session *session = bp_create(&plan->platform, allocate(1, BP_SESSION_BYTES), BP_SESSION_BYTES);
    *vector_add(&plan->sessions) = session;
    return session;
}

void plan_free(struct plan *plan)
{
    for (size_t i = 0; i < plan->sessions.count; i++)
        free(plan->sessions.items[i]);
    free(plan->sessions.items);
    free(plan->metrics.items);
    free(plan->probes.items);
}

static unsigned add_metric(struct plan *plan, const char *label)
{
    snprintf(vector_add(&plan->metrics)->label, LABEL_SIZE, "%s", label);
    return (unsigned)plan->metrics.count - 1;
}

static void add_source(struct plan *plan, const char *label, struct source source, struct msr_writes writes)
{
    unsigned metric = add_metric(plan, label);
    *vector_add(&plan->probes) =
        (struct probe){.source = source, .writes = writes, .count = 1, .outputs = {{0, metric}}};
}

/* `entries` runs beside the session's events, if they came from a file. */
static void add_passes(struct plan *plan, struct bp_session *session, const struct file_entry *entries)
{
    const struct counters *counters = &session->counters;
    size_t first_probe = plan->probes.count;
    for (unsigned pass = 0; pass < counters->schedule.count; pass++)
        *vector_add(&plan->probes) = (struct probe){.session = session, .pass = pass};

    for (unsigned i = 0; i < counters->list.count; i++) {
        const struct event *event = &counters->list.events[i];
        unsigned metric = add_metric(plan, event->name);
        plan->metrics.items[metric].absent =
            event->role == ROLE_CLOCK ? "RDTSC, of -fixed_counters, gives the time" : event->unsupported;
        plan->metrics.items[metric].modelled = fidelity_of(event) == FIDELITY_MODELLED;
        if (!event->counters)
            continue;
        struct probe *probe = &plan->probes.items[first_probe + schedule_first_pass(&counters->schedule, i)];
        probe->outputs[probe->count].event = i;
        probe->outputs[probe->count++].metric = metric;
        if (entries && entries[i].writes.count)
            probe->writes = entries[i].writes;
    }
}

enum status plan_add_events(struct plan *plan, const char *events)
{
    struct bp_session *session = plan_session(plan);
    enum bp_status status = bp_add(session, events);
    if (status != BP_OK)
        return fail(status == BP_ERR_EVENT ? STATUS_BAD_INPUT : STATUS_FAILED, "%s", bp_error(session));
    add_passes(plan, session, NULL);
    return STATUS_OK;
}

/* nanoBench has no instructions or cycles on AMD. Those come last there, so that its lines keep their places.
 */
enum status plan_add_fixed_counters(struct plan *plan)
{
    const struct counters *counters = &plan_session(plan)->counters;
    bool is_amd = cpu_is_amd_like(&counters->pmu.cpu);
    bool has_reference = counters->claim.free.counters & BIT64(FIXED_COUNTER_BASE + 2);

    add_source(plan, "RDTSC", (struct source){SOURCE_TSC, 0}, (struct msr_writes){0});
    if (is_amd && cpuid_read(0, 0).eax >= LEAF_POWER && cpuid_read(LEAF_POWER, 0).ecx & HAS_APERF) {
        add_source(plan, "MPERF", (struct source){SOURCE_MSR, MSR_IA32_MPERF}, (struct msr_writes){0});
        add_source(plan, "APERF", (struct source){SOURCE_MSR, MSR_IA32_APERF}, (struct msr_writes){0});
    }
    size_t first = plan->metrics.count;
    enum status status =
        plan_add_events(plan, has_reference ? "instructions,cycles,ref-cycles" : "instructions,cycles");
    if (status != STATUS_OK)
        return status;
    if (!is_amd && !has_reference)
        plan->metrics.items[add_metric(plan, "")].absent = "fixed counter 2 is missing, or someone else's";
    static const char *const labels[] = {"Instructions retired", "Core cycles", "Reference cycles"};
    for (size_t i = 0; i < LENGTH(labels) && first + i < plan->metrics.count; i++)
        snprintf(plan->metrics.items[first + i].label, LABEL_SIZE, "%s", labels[i]);
    return STATUS_OK;
}

static const char *obstacle(const struct file_entry *entry, const struct event *event,
                            const struct counters *counters)
{
    struct event probed = *event;
    for (const struct msr_write *write = entry->writes.items;
         write < entry->writes.items + entry->writes.count; write++) {
        uint32_t offcore = write->msr - MSR_OFFCORE_RSP_0;
        if (offcore < OFFCORE_REGISTERS && !(counters->claim.free.offcore & BIT64(offcore)))
            return "its offcore register is missing, or someone else's";
        probed.config1 = write->value;
    }
    if (counters->claim.problem)
        return counters->claim.problem;
    if (event->config & ~counters->pmu.config_bits)
        return "it sets bits that are reserved in this core's select registers";
    if (!(event->counters & counters->claim.free.counters))
        return "no free counter can count it";
    claim_try_event(&counters->claim, &counters->pmu, &probed);
    return probed.unsupported;
}

/* The line's MSRs are written as it says, whatever the event, so such an event has its pass to itself. */
static void add_entry(struct counters *counters, const struct file_entry *entry)
{
    struct event *event = &counters->list.events[counters->list.count];
    counter_set limit = entry->counter == ANY_COUNTER ? 0 : BIT64(entry->counter);
    struct event constrained = {.config = entry->config};
    event_constrain(&constrained, limit, &counters->pmu);

    *event = (struct event){
        .config = entry->config,
        .usr = true,
        .os = true,
        .group = (uint8_t)counters->list.count++,
        .counters = constrained.counters & (limit ? limit : UINT64_MAX),
        .paired = constrained.paired,
        .exclusive = entry->alone || entry->writes.count,
    };
    snprintf(event->name, sizeof event->name, "%s", entry->label);
    event->unsupported = obstacle(entry, event, counters);
    if (event->unsupported)
        event->counters = 0;
}

enum status plan_add_event_file(struct plan *plan, const file_entries *entries)
{
    for (size_t first = 0; first < entries->count; first += MAX_EVENTS) {
        struct bp_session *session = plan_session(plan);
        for (size_t i = first; i < min_u64(first + MAX_EVENTS, entries->count); i++)
            add_entry(&session->counters, &entries->items[i]);
        if (session_schedule(session) != BP_OK)
            return fail(STATUS_FAILED, "%s", bp_error(session));
        add_passes(plan, session, &entries->items[first]);
    }
    return STATUS_OK;
}

enum status plan_add_msr_file(struct plan *plan, const file_entries *entries)
{
    for (const struct file_entry *entry = entries->items; entry < entries->items + entries->count; entry++) {
        uint64_t value;
        if (!msr_try_read(entry->msr, &value))
            return fail(STATUS_FAILED, "line %u of the MSR file: this processor has no MSR 0x%x", entry->line,
                        entry->msr);
        add_source(plan, entry->label, (struct source){SOURCE_MSR, entry->msr}, entry->writes);
    }
    return STATUS_OK;
}
