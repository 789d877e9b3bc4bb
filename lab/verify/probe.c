#include "lab/verify/probe.h"

#include <stdlib.h>

#include "lib/util/alloc.h"
#include "pmu/driver/vpmu_query.h"

#define LEAF_POWER          6U
#define FEATURE_APERF_MPERF BIT64(0)
#define MSR_IA32_MPERF      0xE7U
#define MSR_IA32_APERF      0xE8U

/* Context: NMI. */
__attribute__((target("general-regs-only"))) static enum bp_nmi on_nmi(struct probe *probe, uintptr_t ip,
                                                                       uintptr_t sp, uintptr_t fp)
{
    enum bp_nmi verdict = bp_nmi(probe->session, ip, sp, fp);
    if (verdict == BP_NMI_SERVED) {
        probe->pmis++;
        probe->pmi_ip = ip;
    }
    return verdict;
}

static enum probe_state load(struct probe *probe, const char *events, unsigned index, counter_set counters)
{
    struct event_list *list = &probe->session->counters.list;
    struct event *event = &list->events[0];
    enum bp_status status = bp_add(probe->session, events);

    probe->problem = bp_error(probe->session);
    if (status != BP_OK)
        return status == BP_ERR_BUSY ? PROBE_TAKEN : PROBE_ABSENT;
    *event = list->events[index];
    list->count = 1;
    event->group = 0;
    event->counters &= counters;
    if (!event->counters) {
        probe->problem = event->unsupported ? event->unsupported : "no counter counts it";
        return PROBE_ABSENT;
    }
    status = session_prepare(probe->session, NULL, NULL);
    return status == BP_OK ? PROBE_READY : status == BP_ERR_BUSY ? PROBE_TAKEN : PROBE_REFUSED;
}

struct probe *probe_open(const struct rig *rig, const char *events, unsigned index, counter_set counters)
{
    struct probe *probe = allocate(1, sizeof *probe);
    probe->nmi = on_nmi;
    probe->cpu = rig->cpu;
    probe->session = bp_create(&rig->platform, probe->memory, sizeof probe->memory);
    probe->event = &probe->session->counters.list.events[0];
    cpu_set_direct_nmi(probe->cpu, probe);
    probe->state = load(probe, events, index, counters);
    probe->modelled = fidelity_of(probe->event) == FIDELITY_MODELLED;
    probe->can_interrupt = probe->session->counters.claim.lvtpc_free;
    return probe;
}

void probe_close(struct probe *probe)
{
    bp_destroy(probe->session);
    cpu_set_direct_nmi(probe->cpu, NULL);
    free(probe);
}

void probe_arm(struct probe *probe, uint64_t distance)
{
    struct counters *counters = &probe->session->counters;
    struct event_count *count = &counters->counts[0];

    /* An overflow whose PMI never came is still flagged. */
    if (counters->global_control)
        counters_acknowledge(counters, count->bit);
    count->at_overflow = distance ? distance : counters_counting_distance(counters, 0);
    count_arm(count, count->at_overflow);
}

struct clocks {
    uint64_t actual, nominal;
};

/* Zeros where there are none. */
static struct clocks read_clocks(void)
{
    struct clocks clocks;
    bool exist = cpuid_read(0, 0).eax >= LEAF_POWER && cpuid_read(LEAF_POWER, 0).ecx & FEATURE_APERF_MPERF &&
                 msr_try_read(MSR_IA32_APERF, &clocks.actual) &&
                 msr_try_read(MSR_IA32_MPERF, &clocks.nominal);
    return exist ? clocks : (struct clocks){0};
}

static uint64_t ordered_tsc(void)
{
    __builtin_ia32_lfence();
    uint64_t tsc = tsc_read();
    __builtin_ia32_lfence();
    return tsc;
}

static struct reading run_once(struct probe *probe, const struct benchmark *benchmark, uint64_t distance)
{
    const struct counters *counters = &probe->session->counters;

    benchmark_prepare(benchmark);
    probe_arm(probe, distance);
    struct clocks before = read_clocks();
    bp_start(probe->session);
    uint64_t began = ordered_tsc();
    benchmark->run(benchmark->memory, benchmark->mask);
    uint64_t ended = ordered_tsc();
    bp_stop(probe->session);
    struct clocks after = read_clocks();

    uint64_t gross = counters_gross(counters, 0), nominal = after.nominal - before.nominal;
    return (struct reading){
        .count = gross - min_u64(counters->counts[0].leak[WINDOW_START_STOP], gross),
        .ticks = ended - began,
        .clock_ratio = nominal ? (double)(after.actual - before.actual) / (double)nominal : 0,
    };
}

static int by_count(const void *left, const void *right)
{
    const struct reading *a = left, *b = right;
    return (a->count > b->count) - (a->count < b->count);
}

struct reading probe_measure(struct probe *probe, const struct benchmark *benchmark, uint64_t distance)
{
    struct reading readings[PROBE_RUNS];
    for (unsigned i = 0; i < PROBE_RUNS; i++)
        readings[i] = run_once(probe, benchmark, distance);
    qsort(readings, PROBE_RUNS, sizeof *readings, by_count);
    return readings[PROBE_RUNS / 2];
}
