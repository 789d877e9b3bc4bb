#include "lab/bench/bench.h"

#include <stdlib.h>

#include "arch/x86/core/smi.h"
#include "pmu/driver/vpmu_query.h"
#include "sampler/raw.h"

#define MAX_ATTEMPTS     10U
#define SHORTEST_SMI_US  10U /* entering and leaving SMM alone takes longer */
#define FREQUENCY_ROUNDS 200000U

struct trial {
    uint64_t ticks;
    bool hit; /* by an SMI that was counted, or an NMI */
    uint64_t values[MAX_SOURCES];
};

void bench_open(struct bench *bench, const struct bench_settings *settings, struct bp_platform platform,
                const volatile uint64_t *nmis)
{
    platform.apic_read = NULL; /* so that no counter interrupts */
    *bench = (struct bench){.settings = settings, .plan.platform = platform, .nmis = nmis};
    bench->pmu = session_pmu(plan_session(&bench->plan));
    bench->counts_smis = smi_are_counted();
}

void bench_close(struct bench *bench)
{
    emit_free(&bench->code);
    plan_free(&bench->plan);
    free(bench->msr_changes.items);
}

/* The TSC and MSRs are 64 bits wide, and have no index. */
static struct raw_counter counter_of(const struct measurement *measurement, unsigned output)
{
    return measurement->session ? raw_counter(measurement->session, measurement->outputs[output].event)
                                : (struct raw_counter){.mask = UINT64_MAX};
}

static struct readout readout_of(const struct measurement *measurement)
{
    if (!measurement->session)
        return (struct readout){.sources = {measurement->source}, .source_count = 1};
    struct raw_switch control = raw_switch(measurement->session);
    struct readout readout = {.switch_msr = control.msr, .on = control.on, .off = control.off};
    for (; !readout.switch_msr && readout.source_count < measurement->count; readout.source_count++)
        readout.sources[readout.source_count] =
            (struct source){SOURCE_PMC, counter_of(measurement, readout.source_count).pmc};
    return readout;
}

static bool run_once(struct bench *bench, const struct measurement *measurement, struct trial *run)
{
    bool switched = measurement->session && raw_switch(measurement->session).msr;
    struct slots *slots = bench->code.slots;
    uint64_t smis = 0, smis_after = 0, nmis = *bench->nmis;

    for (unsigned i = 0; switched && i < measurement->count; i++)
        slots->before[i] = pmc_read(counter_of(measurement, i).pmc);
    if (bench->counts_smis)
        smis = smi_count();
    uint64_t began = tsc_read();
    if (!bench->call(bench->context, bench->code.entry))
        return false;
    run->ticks = tsc_read() - began;
    if (bench->counts_smis)
        smis_after = smi_count();
    run->hit = smis != smis_after || nmis != *bench->nmis;

    for (unsigned i = 0; i < measurement->count; i++) {
        struct raw_counter counter = counter_of(measurement, i);
        uint64_t after = switched ? pmc_read(counter.pmc) : slots->after[i];
        run->values[i] = (after - slots->before[i]) & counter.mask;
    }
    if (measurement->source.kind == SOURCE_MSR) {
        struct metric *metric = &bench->plan.metrics.items[measurement->outputs[0].metric];
        if (metric->absent && (run->values[0] || msr_read(measurement->source.index)))
            metric->absent = NULL;
    }
    return true;
}

/* With no SMI count, an SMI shows as a run that took far longer than most. */
static uint64_t longest_clean_run(const struct bench *bench, const struct trial *runs, uint64_t *scratch)
{
    size_t count = bench->settings->measurements;
    if (bench->counts_smis)
        return UINT64_MAX;
    for (size_t i = 0; i < count; i++)
        scratch[i] = runs[i].ticks;
    sort_values(scratch, count);
    uint64_t usual = scratch[(count - 1) / 2], upper_quartile = scratch[(count - 1) * 3 / 4];
    return upper_quartile +
           max_u64(bench->plan.platform.tsc_hz / 1000000 * SHORTEST_SMI_US, 3 * (upper_quartile - usual));
}

static enum status redo_disturbed(struct bench *bench, const struct measurement *measurement,
                                  struct trial *runs, uint64_t *scratch)
{
    uint64_t longest = longest_clean_run(bench, runs, scratch);
    for (struct trial *run = runs; run < runs + bench->settings->measurements; run++) {
        for (unsigned attempt = 1; (run->hit || run->ticks > longest) && attempt < MAX_ATTEMPTS; attempt++) {
            bench->redone++;
            if (!run_once(bench, measurement, run))
                return STATUS_FAILED;
        }
        if (run->hit)
            return fail(STATUS_FAILED,
                        "an SMI or NMI hit %u attempts at one run in a row; try a shorter benchmark",
                        MAX_ATTEMPTS);
        bench->disturbed += run->ticks > longest;
    }
    return STATUS_OK;
}

static enum status run_series(struct bench *bench, const struct measurement *measurement,
                              const struct recipe *recipe, uint64_t warm_ups, struct trial *runs,
                              uint64_t *scratch)
{
    enum status status = emit_code(&bench->code, recipe);
    if (status != STATUS_OK)
        return status;
    for (uint64_t i = 0; i < warm_ups + bench->settings->measurements; i++)
        if (!run_once(bench, measurement, &runs[i < warm_ups ? 0 : i - warm_ups]))
            return STATUS_FAILED;
    bench->runs += bench->settings->measurements;
    return redo_disturbed(bench, measurement, runs, scratch);
}

static void reduce(const struct bench *bench, const struct measurement *measurement, const struct trial *runs,
                   uint64_t *scratch, struct result *results)
{
    size_t count = bench->settings->measurements;
    for (unsigned output = 0; output < measurement->count; output++) {
        unsigned metric = measurement->outputs[output].metric;
        for (size_t i = 0; i < 2 * count; i++) {
            scratch[i] = runs[i].values[output];
            if (bench->settings->verbose)
                remark("%s, %s series, run %zu: %lu", bench->plan.metrics.items[metric].label,
                       i < count ? "shorter" : "longer", i % count + 1, scratch[i]);
        }
        results[metric] = summarize_series(bench->settings, scratch, scratch + count);
    }
}

/* Two series that differ only in their copies of the body. Everything else cancels in their difference. */
static enum status run_measurement(struct bench *bench, const struct measurement *measurement,
                                   const struct point *point, uint64_t first_warm_ups, struct result *results)
{
    const struct bench_settings *settings = bench->settings;
    struct readout readout = readout_of(measurement);
    if (settings->no_mem && readout.source_count > MAX_NO_MEM_SOURCES)
        return fail(STATUS_BAD_INPUT, "-no_mem has registers for only %u counters at once",
                    MAX_NO_MEM_SOURCES);

    uint64_t unroll = settings->unroll, loops = settings->loops;
    struct recipe shorter = {
        settings, point, &bench->areas, &readout, settings->basic ? 0 : unroll, settings->basic ? 0 : loops};
    struct recipe longer = {settings, point, &bench->areas, &readout, settings->basic ? unroll : 2 * unroll,
                            loops};
    struct trial *runs = allocate(2 * settings->measurements, sizeof *runs);
    uint64_t *scratch = allocate(2 * settings->measurements, sizeof *scratch);

    enum status status =
        run_series(bench, measurement, &shorter, first_warm_ups + settings->warm_ups, runs, scratch);
    if (status == STATUS_OK)
        status = run_series(bench, measurement, &longer, settings->warm_ups, runs + settings->measurements,
                            scratch);
    if (status == STATUS_OK)
        reduce(bench, measurement, runs, scratch, results);
    free(runs);
    free(scratch);
    return status;
}

static enum status begin_measurement(struct bench *bench, const struct measurement *measurement)
{
    const char *label = bench->plan.metrics.items[measurement->outputs[0].metric].label;
    for (const struct msr_write *write = measurement->writes.items;
         write < measurement->writes.items + measurement->writes.count; write++)
        if (!msr_change(&bench->msr_changes, write->msr, write->value))
            return fail(STATUS_FAILED, "cannot measure %s: writing 0x%lx to MSR 0x%x raises #GP", label,
                        write->value, write->msr);
    if (measurement->session && raw_load(measurement->session, measurement->pass) != BP_OK)
        return fail(STATUS_FAILED, "%s", bp_error(measurement->session));
    return STATUS_OK;
}

enum status bench_measure(struct bench *bench, const struct point *point, struct result *results)
{
    const struct recipe one_time_init = {.settings = bench->settings, .point = point, .areas = &bench->areas};
    enum status status = emit_code(&bench->code, &one_time_init);
    if (status == STATUS_OK && !bench->call(bench->context, bench->code.entry))
        status = STATUS_FAILED;

    uint64_t first_warm_ups = bench->settings->first_warm_ups;
    for (size_t i = 0; status == STATUS_OK && i < bench->plan.measurements.count; i++) {
        const struct measurement *measurement = &bench->plan.measurements.items[i];
        size_t changes = bench->msr_changes.count;
        if (!measurement->count)
            continue;
        status = begin_measurement(bench, measurement);
        if (status == STATUS_OK)
            status = run_measurement(bench, measurement, point, first_warm_ups, results);
        if (measurement->session)
            raw_unload(measurement->session);
        msr_undo(&bench->msr_changes, changes);
        first_warm_ups = 0;
    }
    return status;
}

double bench_frequency(struct bench *bench, bool *modelled)
{
    struct bp_session *session = plan_session(&bench->plan);
    struct bp_count cycles;
    if (bp_add(session, "cycles") != BP_OK || bp_start(session) != BP_OK)
        return 0;
    for (volatile unsigned round = 0; round < FREQUENCY_ROUNDS; round++)
        ;
    bp_destroy(session);
    bp_read(session, 0, &cycles);
    *modelled = fidelity_of(&session_events(session)->events[0]) == FIDELITY_MODELLED;
    return cycles.time_running_ns ? 1e9 * (double)cycles.value / (double)cycles.time_running_ns : 0;
}
