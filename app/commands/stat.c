#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "app/commands/commands.h"
#include "app/commands/program_run.h"
#include "app/linux/job.h"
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
    uint64_t rounds_left, runs, elapsed_ns;

    /* A part is a CPU of a program in ring 0, or with --per-thread a thread. */
    unsigned part_capacity, part_count;
    struct series *series; /* by event: the totals, and then each part's */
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
    worker->session = measure_open_for(&job->run, worker, 0);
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

/* With --passes, a count comes from the first pass that has the event. Until then it is "not counted". */
static bool is_of_this_pass(const struct stat_job *job, const struct bp_session *session, unsigned event)
{
    return (job->settings->passes ? schedule_first_pass(session_schedule(session), event) : 0) == job->pass;
}

struct round {
    struct stat_job *job;
    struct event_record *cpus, *threads; /* by event within each */
};

static enum status collect(struct worker *worker, void *argument)
{
    const struct round *round = argument;
    const struct stat_job *job = round->job;
    struct event_record *records = &round->cpus[(size_t)(worker - job->run.workers) * job->event_count];
    for (unsigned event = 0; event < job->event_count; event++)
        if (job->pass == 0 || is_of_this_pass(job, worker->session, event))
            session_describe_event(worker->session, event, &records[event]);
    return STATUS_OK;
}

static void collect_threads(const struct round *round)
{
    struct stat_job *job = round->job;
    job->part_count = (unsigned)max_u64(job->part_count, linux_thread_rows(job->run.linux_job));
    for (unsigned event = 0; event < job->event_count; event++)
        for (unsigned row = 0; row < job->part_capacity; row++)
            if (job->pass == 0 || is_of_this_pass(job, job->run.workers->session, event))
                round->threads[row * job->event_count + event] =
                    tally_record(linux_thread_tally(job->run.linux_job, row, event), &round->cpus[event]);
}

static enum status run_pass(struct round *round)
{
    struct stat_job *job = round->job;
    struct run *run = &job->run;
    run->measured = false;
    run->runs_again = job->rounds_left || job->pass + 1 < job->pass_count;
    if (run_on_each(run, open_session, job) != STATUS_OK)
        return STATUS_FAILED;
    run->marks.events = 0;
    for_each_bit (event, session_supported_events(run->workers->session))
        run->marks.events |= is_of_this_pass(job, run->workers->session, event) ? BIT64(event) : 0;

    const enum status status = measure_run(run);
    if (!run->measured)
        return status;
    run_on_each(run, collect, round);
    if (job->settings->process.per_thread)
        collect_threads(round);
    job->runs++;
    job->elapsed_ns += run->elapsed_ns;
    return status;
}

/* All the passes, once. */
static enum status run_round(struct stat_job *job)
{
    const struct run *run = &job->run;
    const size_t events = job->event_count;
    const uint64_t runs_before = job->runs;
    struct round round = {job, allocate(run->worker_count * events, sizeof *round.cpus),
                          allocate(job->part_capacity * events, sizeof *round.threads)};
    enum status status = STATUS_OK;

    for (job->pass = 0; status == STATUS_OK && job->pass < job->pass_count; job->pass++)
        status = run_pass(&round);
    for (size_t event = 0; job->runs > runs_before && event < events; event++) {
        struct event_record total = {0};
        for (size_t i = 0; i < run->worker_count; i++)
            measure_add_event(&total, &round.cpus[i * events + event], i == 0);
        add_run(&job->series[event], &total);
        for (size_t i = 0; i < job->part_capacity; i++)
            add_run(&job->series[(1 + i) * events + event],
                    &(run->program ? round.cpus : round.threads)[i * events + event]);
    }
    free(round.cpus);
    free(round.threads);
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

static void make_room(struct stat_job *job)
{
    struct run *run = &job->run;
    if (job->settings->repeat > 1 || job->pass_count > 1)
        replay_open(&run->input);
    if (job->settings->interval_ms)
        run->intervals = intervals_open(job->settings->interval_ms, run->worker_count, job->event_count);
    else if (job->settings->process.per_thread)
        job->part_capacity = LINUX_THREAD_ROWS;
    else if (run->program && run->worker_count > 1)
        job->part_capacity = job->part_count = run->worker_count;
    job->series = allocate((1 + (size_t)job->part_capacity) * job->event_count, sizeof *job->series);
}

static void send_counts(struct stat_job *job)
{
    struct run *run = &job->run;
    struct capture_writer *writer = console_capture();
    struct event_record *totals = allocate(job->event_count, sizeof *totals);

    run->elapsed_ns = job->elapsed_ns / job->runs;
    for (unsigned i = 0; run->intervals && run->program && i < run->worker_count; i++) {
        session_describe_event(run->workers[i].session, 0, totals);
        run->elapsed_ns = max_u64(run->elapsed_ns, totals->enabled_ns);
    }
    measure_record_facts(run);
    for (unsigned event = 0; event < job->event_count; event++) {
        totals[event] = *summarize(&job->series[event]);
        capture_event(writer, event, &totals[event]);
    }
    for (unsigned i = 0; i < job->part_count; i++)
        for (unsigned event = 0; event < job->event_count; event++)
            capture_part_event(writer, run->program ? PART_CPU : PART_THREAD,
                               run->program ? run->workers[i].cpu->index : linux_thread_number(i), event,
                               summarize(&job->series[(1 + i) * job->event_count + event]));
    if (run->intervals)
        intervals_send(run->intervals, run->worker_count, totals, writer);
    marks_send(&run->marks, session_supported_events(run->workers->session), writer);
    free(totals);
}

static void report(struct stat_job *job)
{
    send_counts(job);
    const struct profile *profile = console_profile();
    if (job->settings->separator) {
        report_counts_separated(stdout, profile, job->settings->separator);
        report_regions_separated(stdout, profile, job->settings->separator);
    } else if (job->settings->json) {
        report_counts_json(stdout, profile);
        report_regions_json(stdout, profile);
    } else {
        report_counts(stdout, profile);
        report_regions(stdout, profile);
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
    if (status == STATUS_OK)
        status = check(&job);
    if (status == STATUS_OK)
        make_room(&job);
    for (job.rounds_left = max_u64(settings->repeat, 1); status == STATUS_OK && job.rounds_left--;)
        status = run_round(&job);
    if (job.runs)
        report(&job);

    measure_end_run(&job.run);
    free(job.series);
    free(events);
    return status;
}
