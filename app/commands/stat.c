#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "app/commands/commands.h"
#include "app/console.h"
#include "app/measure.h"
#include "lib/report/report.h"
#include "pmu/fidelity.h"
#include "sampler/dump.h"

#define DEFAULT_EVENTS "cycles,instructions,branches,branch-misses"
#define EXACT_EVENTS   "instructions,branches,L1-dcache-loads,L1-dcache-stores"

/* One event over several runs. A long double holds any count exactly. */
struct series {
    struct event_record record;
    uint64_t counted_runs;
    long double estimate, squares; /* Welford's running mean and sum of squared differences */
    long double values, enabled_ns, running_ns;
};

struct job {
    const struct settings *settings;
    const char *events;
    struct run run;
    unsigned event_count, pass_count;
    struct series series[MAX_EVENTS];
};

static void add_run(struct series *series, const struct event_record *run)
{
    if (!series->record.runs++) {
        series->record = *run;
        series->record.minimum = UINT64_MAX;
    }
    series->enabled_ns += run->enabled_ns;
    series->running_ns += run->running_ns;
    if (!run->running_ns)
        return;
    long double difference = run->estimate - series->estimate;
    series->estimate += difference / ++series->counted_runs;
    series->squares += difference * (run->estimate - series->estimate);
    series->values += run->value;
    series->record.minimum = min_u64(series->record.minimum, run->estimate);
    series->record.maximum = max_u64(series->record.maximum, run->estimate);
}

static uint64_t mean(long double sum, uint64_t count)
{
    return count ? (uint64_t)(sum / count + 0.5L) : 0;
}

static const struct event_record *summarize(struct series *series)
{
    struct event_record *record = &series->record;
    uint64_t runs = series->counted_runs;
    record->estimate = mean(series->estimate, 1);
    record->value = mean(series->values, runs);
    record->enabled_ns = mean(series->enabled_ns, record->runs);
    record->running_ns = mean(series->running_ns, record->runs);
    if (runs > 1 && record->estimate)
        record->error_ppm =
            (uint64_t)(1e6 * sqrt((double)(series->squares / (runs - 1) / runs)) / (double)record->estimate);
    return record;
}

/* With --passes, an event's count comes from the first pass that has it. */
static bool counts_in_pass(const struct schedule *schedule, unsigned event, unsigned pass)
{
    unsigned first = 0;
    while (first < schedule->count && !(schedule->passes[first].events & BIT64(event)))
        first++;
    return first % schedule->count == pass;
}

static enum status run_pass(struct job *job, unsigned pass)
{
    struct run *run = &job->run;
    bool rotates = !job->settings->passes;
    if (run->session)
        measure_close(run->session);
    run->session = measure_open(run->cpu, 0);
    enum bp_status added = bp_add(run->session, job->events);
    if (added != BP_OK)
        return measure_refuse(run->session, added);

    const struct schedule *schedule = &run->session->counters.schedule;
    run->session->counters.pass = pass;
    run->ticks = rotates && schedule->count > 1;
    enum status status = run_program(run);
    for (unsigned event = 0; run->measured && event < job->event_count; event++) {
        struct event_record record;
        dump_describe_event(run->session, event, &record);
        /* After a failure there will be no later pass, so the rest are shown as not counted. */
        if (rotates || counts_in_pass(schedule, event, pass) ||
            (status != STATUS_OK && !job->series[event].record.runs))
            add_run(&job->series[event], &record);
    }
    return status;
}

/* Of the events that an emulator can count exactly, those that it does on this processor. */
static char *exact_events(const struct cpu *cpu)
{
    char *events = allocate(sizeof EXACT_EVENTS, 1);
    struct text text = text_over(events, sizeof EXACT_EVENTS);
    struct bp_session *session = measure_open(cpu, 0);
    const struct event_list *list = &session->counters.list;

    bp_add(session, EXACT_EVENTS);
    for (const struct event *event = list->events; event < list->events + list->count; event++)
        if (!text.length || (!event->unsupported && fidelity_of(event) == FIDELITY_EXACT))
            text_add(&text, "%s%s", text.length ? "," : "", event->name);
    measure_close(session);
    return events;
}

static enum status plan(struct job *job)
{
    struct bp_session *session = measure_open(job->run.cpu, 0);
    enum bp_status added = bp_add(session, job->events);
    enum status status =
        added == BP_OK ? measure_check_events(session, job->settings) : measure_refuse(session, added);
    if (bp_pmu_problem(session)) {
        char why[CAPTURE_MAX_STRING];
        measure_explain_no_pmu(session, why, sizeof why);
        remark("there is no PMU: %s", why);
    }
    job->event_count = session->counters.list.count;
    job->pass_count = job->settings->passes ? session->counters.schedule.count : 1;
    measure_close(session);
    return status;
}

static void report(struct job *job)
{
    measure_record_facts(&job->run);
    for (unsigned event = 0; event < job->event_count; event++)
        capture_event(console_capture(), event, summarize(&job->series[event]));

    const struct profile *profile = console_profile();
    if (job->settings->separator) {
        report_counts_separated(stdout, profile, job->settings->separator);
    } else if (job->settings->json) {
        report_counts_json(stdout, profile);
    } else {
        report_counts(stdout, profile);
        if (job->pass_count > 1)
            printf("\n The program ran in %u passes, and each event was counted for the whole of one.\n",
                   job->pass_count);
        putchar('\n');
    }
    if (job->run.foreign_nmis)
        remark("%lu foreign NMIs were ignored; each added a little to the counts", job->run.foreign_nmis);
}

enum status command_stat(struct cpu *cpu, const struct settings *settings)
{
    struct program program;
    char *events = measure_asked_events(settings);
    if (!events)
        events = settings->exact_only ? exact_events(cpu) : format_string(DEFAULT_EVENTS);
    struct job *job = allocate(1, sizeof *job);
    job->settings = settings;
    job->events = events;
    job->run = (struct run){.cpu = cpu, .program = &program, .deadline = measure_deadline(settings)};

    enum status status = plan(job);
    if (status == STATUS_OK)
        status = program_open(&program, settings->operands);
    for (uint64_t i = 0; status == STATUS_OK && i < max_u64(settings->repeat, 1) * job->pass_count; i++)
        status = run_pass(job, (unsigned)(i % job->pass_count));
    if (job->run.measured)
        report(job);

    if (job->run.session)
        measure_close(job->run.session);
    free(job);
    free(events);
    return status;
}
