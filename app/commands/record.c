#include <stdlib.h>

#include "app/commands/commands.h"
#include "app/commands/program_run.h"
#include "lib/report/report.h"
#include "runtime/console.h"
#include "runtime/firmware_output.h"
#include "runtime/machine.h"
#include "sampler/dump.h"

#define DEFAULT_HZ         4000U
#define SUMMARY_ROWS       10U
#define DEFAULT_RING_BYTES BIT64(24)

#define LEAST_RING_BYTES BIT64(20) /* where the default is shared among CPUs */

struct job {
    const struct settings *settings;
    struct run run;
    struct event_record totals[MAX_EVENTS];
    uint32_t frames_sent;
};

static enum status open_session(struct worker *worker, void *argument)
{
    struct job *job = argument;
    const struct settings *settings = job->settings;
    bool is_first = worker == job->run.workers;
    struct bp_sampling sampling = {
        .period = settings->period,
        .frequency = settings->frequency ? (uint32_t)settings->frequency : DEFAULT_HZ,
        .stacks = settings->stacks,
        .seed = settings->seed + ((uint64_t)worker->cpu->index << 32),
        .ring_bytes = settings->ring_bytes
                          ? settings->ring_bytes
                          : max_u64(DEFAULT_RING_BYTES / job->run.worker_count, LEAST_RING_BYTES),
    };
    struct bp_session *session = worker->session =
        measure_open(worker->cpu, sampling.ring_bytes + sampling.ring_bytes / 4);
    char *asked = measure_asked_events(settings);
    enum bp_status status = bp_sample(session,
                                      asked                  ? asked
                                      : settings->exact_only ? "instructions"
                                                             : "cycles",
                                      &sampling);
    free(asked);

    if (status == BP_ERR_NO_PMU && (is_first || job->run.ticks)) {
        if (is_first)
            remark("%s\nsampling cpu-clock from a timer instead%s", bp_error(session),
                   settings->period ? ", with the period in nanoseconds" : "");
        status = bp_sample(session, "cpu-clock", &sampling);
    }
    if (status != BP_OK)
        return measure_refuse(session, status);
    job->run.ticks = bit_count(session_sampled_counters(session)) < session->stream_count;
    return is_first ? measure_check_events(session, settings) : STATUS_OK;
}

static enum status send_counts(struct worker *worker, void *argument)
{
    struct job *job = argument;
    for (unsigned event = 0; event < worker->session->counters.list.count; event++) {
        struct event_record record;
        dump_describe_event(worker->session, event, &record);
        measure_add_event(&job->totals[event], &record, worker == job->run.workers);
        if (job->run.worker_count > 1)
            capture_core_event(console_capture(), worker->cpu->index, event, &record);
    }
    return STATUS_OK;
}

static void send_image(const char *name, uintptr_t base, size_t size, const char *build_id)
{
    struct capture_writer *writer = console_capture();
    capture_open(writer, RECORD_IMAGE);
    capture_number(writer, base);
    capture_number(writer, size);
    capture_string(writer, name);
    capture_string(writer, build_id);
    capture_close(writer);
}

static int by_address(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Only the functions that some frame is in, which the frames just sent tell us. */
static void send_symbols(const struct program *program)
{
    const struct profile *profile = console_profile();
    size_t count = profile->frames.count;
    uint64_t *addresses = allocate(count, sizeof *addresses);
    for (size_t i = 0; i < count; i++)
        addresses[i] = profile->frames.items[i].address;
    qsort(addresses, count, sizeof *addresses, by_address);

    struct capture_writer *writer = console_capture();
    const struct symbol *sent = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct symbol *symbol = program_symbol(program, addresses[i]);
        if (!symbol || symbol == sent)
            continue;
        capture_open(writer, RECORD_SYMBOL);
        capture_number(writer, symbol->address);
        capture_number(writer, symbol->size);
        capture_string(writer, symbol->name);
        capture_close(writer);
        sent = symbol;
    }
    free(addresses);
}

static void report(struct job *job)
{
    struct run *run = &job->run;
    const struct program *program = run->program;
    char build_id[BUILD_ID_TEXT_SIZE];
    elf_build_id(&program->elf, build_id);

    measure_record_facts(run);
    send_image(program->arguments[0], (uintptr_t)program->base, program->size, build_id);
    send_image("bareperf.efi", machine.firmware.image_base, machine.firmware.image_size, "");
    run_on_each(run, send_counts, job);
    for (unsigned event = 0; event < run->workers->session->counters.list.count; event++)
        capture_event(console_capture(), event, &job->totals[event]);

    /* In order of worth, should the line be cut: the report, the stacks, their names, and the samples. */
    console_hold();
    for (unsigned i = 0; i < run->worker_count; i++)
        dump_stacks(run->workers[i].session, console_capture(), &job->frames_sent);
    send_symbols(program);
    for (unsigned i = 0; i < run->worker_count; i++)
        dump_samples(run->workers[i].session, console_capture(), run->workers[i].cpu->index);

    /* The END record has to come last, but this report is of a whole capture. */
    struct profile *profile = console_profile();
    profile->ended = true;
    struct report_options options = {.rows = job->settings->rows};
    /* A firmware's screen cannot be scrolled back. */
    if (firmware_output_has_screen() && !options.rows)
        options = (struct report_options){.rows = SUMMARY_ROWS, .keys = SORT_SYMBOL};
    report_profile(stdout, profile, &options);
    profile->ended = false;
}

enum status command_record(struct cpu *cpu, const struct settings *settings)
{
    struct job job = {.settings = settings};
    enum status status = measure_begin_run(&job.run, cpu, settings);
    if (status == STATUS_OK)
        status = run_on_each(&job.run, open_session, &job);
    if (status == STATUS_OK)
        status = run_program(&job.run);
    if (job.run.measured)
        report(&job);
    measure_end_run(&job.run);
    return status;
}
