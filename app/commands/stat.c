#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "app/commands/commands.h"
#include "app/commands/program_run.h"
#include "lib/report/report.h"
#include "pmu/driver/vpmu_query.h"
#include "runtime/console.h"

#define DEFAULT_EVENTS "cycles,instructions,branches,branch-misses"
#define EXACT_EVENTS   "instructions,branches,L1-dcache-loads,L1-dcache-stores"

/* One event over several runs. A long double holds any count exactly. */
struct series {
    struct event_record record;
    uint64_t counted_runs;
    long double estimate, squares; /* Welford's running mean and sum of squared differences */
    long double values, enabled_ns, running_ns;
};

struct stat_job {
    const struct settings *settings;
    const char *events;
    struct run run;
    unsigned event_count, pass_count, pass;
    struct series (*series)[MAX_EVENTS]; /* the total, and then each worker's */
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

static enum status open_session(struct worker *worker, void *argument)
{
    struct stat_job *job = argument;
    free(worker->session);
    worker->session = measure_open(worker->cpu, 0);
    enum bp_status added = bp_add(worker->session, job->events);
    if (added != BP_OK)
        return measure_refuse(worker->session, added);

    unsigned passes = session_schedule(worker->session)->count;
    session_choose_pass(worker->session, job->pass % passes);
    job->event_count = session_events(worker->session)->count;
    job->pass_count = job->settings->passes ? (unsigned)max_u64(job->pass_count, passes) : 1;
    job->run.ticks |= !job->settings->passes && passes > 1;
    return STATUS_OK;
}

struct round {
    struct stat_job *job;
    struct event_record (*records)[MAX_EVENTS]; /* by worker */
};

/* With --passes, a count comes from the first pass that has the event. Until then it is "not counted". */
static enum status collect(struct worker *worker, void *argument)
{
    const struct round *round = argument;
    const struct stat_job *job = round->job;
    for (unsigned event = 0; event < job->event_count; event++)
        if (job->pass == 0 || schedule_first_pass(session_schedule(worker->session), event) == job->pass)
            session_describe_event(worker->session, event, &round->records[worker - job->run.workers][event]);
    return STATUS_OK;
}

/* All the passes, once. */
static enum status run_round(struct stat_job *job)
{
    struct run *run = &job->run;
    struct round round = {job, allocate(run->worker_count, sizeof *round.records)};
    enum status status = STATUS_OK;
    bool measured = false;

    for (job->pass = 0; status == STATUS_OK && job->pass < job->pass_count; job->pass++) {
        run->measured = false;
        status = run_on_each(run, open_session, job);
        if (status == STATUS_OK)
            status = run_program(run);
        if (run->measured)
            run_on_each(run, collect, &round);
        measured |= run->measured;
    }
    for (unsigned event = 0; measured && event < job->event_count; event++) {
        struct event_record total = {0};
        for (unsigned i = 0; i < run->worker_count; i++) {
            add_run(&job->series[1 + i][event], &round.records[i][event]);
            measure_add_event(&total, &round.records[i][event], i == 0);
        }
        add_run(&job->series[0][event], &total);
    }
    free(round.records);
    return status;
}

/* Of the events that an emulator can count exactly, those that it does on this processor. */
static char *exact_events(const struct cpu *cpu)
{
    char *events = allocate(sizeof EXACT_EVENTS, 1);
    struct text text = text_over(events, sizeof EXACT_EVENTS);
    struct bp_session *session = measure_open(cpu, 0);
    const struct event_list *list = session_events(session);

    bp_add(session, EXACT_EVENTS);
    for (const struct event *event = list->events; event < list->events + list->count; event++)
        if (!text.length || (!event->unsupported && fidelity_of(event) == FIDELITY_EXACT))
            text_add(&text, "%s%s", text.length ? "," : "", event->name);
    measure_close(session);
    return events;
}

static enum status check(struct stat_job *job)
{
    enum status status = run_on_each(&job->run, open_session, job);
    const struct bp_session *session = job->run.workers->session;
    if (bp_pmu_problem(session)) {
        char why[CAPTURE_MAX_STRING];
        measure_explain_no_pmu(session, why, sizeof why);
        remark("there is no PMU: %s", why);
    }
    return status == STATUS_OK ? measure_check_events(session, job->settings) : status;
}

static void report(struct stat_job *job)
{
    measure_record_facts(&job->run);
    for (unsigned event = 0; event < job->event_count; event++)
        capture_event(console_capture(), event, summarize(&job->series[0][event]));
    for (unsigned i = 0; job->run.worker_count > 1 && i < job->run.worker_count; i++)
        for (unsigned event = 0; event < job->event_count; event++)
            capture_core_event(console_capture(), job->run.workers[i].cpu->index, event,
                               summarize(&job->series[1 + i][event]));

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
}

enum status command_stat(struct cpu *cpu, const struct settings *settings)
{
    char *events = measure_asked_events(settings);
    if (!events)
        events = settings->exact_only ? exact_events(cpu) : format_string(DEFAULT_EVENTS);
    struct stat_job job = {.settings = settings, .events = events};

    enum status status = measure_begin_run(&job.run, cpu, settings);
    job.series = allocate(1 + job.run.worker_count, sizeof *job.series);
    if (status == STATUS_OK)
        status = check(&job);
    for (uint64_t i = 0; status == STATUS_OK && i < max_u64(settings->repeat, 1); i++)
        status = run_round(&job);
    if (job.series[0][0].record.runs)
        report(&job);

    measure_end_run(&job.run);
    free(job.series);
    free(events);
    return status;
}
