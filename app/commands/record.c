#include <stdlib.h>

#include "app/commands/commands.h"
#include "app/commands/program_run.h"
#include "lib/object/twins.h"
#include "lib/report/report.h"
#include "runtime/console.h"
#include "runtime/firmware_output.h"
#include "runtime/machine.h"
#include "sampler/dump.h"

#define DEFAULT_HZ         4000U
#define SUMMARY_ROWS       10U
#define DEFAULT_RING_BYTES BIT64(24)       /* or an eighth of a small machine's free memory */
#define RAISED_RING_BYTES  (9 * BIT64(17)) /* the most to which the library raises a small ring */
#define LEAST_RING_BYTES   BIT64(20)       /* where the default is shared among CPUs */

struct record_job {
    const struct settings *settings;
    struct run run;
    size_t default_ring_bytes;
    struct event_record totals[MAX_EVENTS];
};

static enum status open_session(struct worker *worker, void *argument)
{
    struct record_job *job = argument;
    const struct settings *settings = job->settings;
    bool is_first = worker == job->run.workers;
    struct bp_sampling sampling = {
        .period = settings->period,
        .frequency = settings->frequency ? (uint32_t)settings->frequency : DEFAULT_HZ,
        .stacks = settings->stacks,
        .seed = settings->seed + ((uint64_t)worker->cpu->index << 32),
        .ring_bytes = settings->ring_bytes
                          ? settings->ring_bytes
                          : max_u64(job->default_ring_bytes / job->run.worker_count, LEAST_RING_BYTES),
    };
    struct bp_session *session = worker->session =
        measure_open(worker->cpu, max_u64(sampling.ring_bytes, RAISED_RING_BYTES) / 4 * 5);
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
    job->run.ticks = session_samples_clock(session);
    return is_first ? measure_check_events(session, settings) : STATUS_OK;
}

static enum status send_counts(struct worker *worker, void *argument)
{
    struct record_job *job = argument;
    /* The trampoline's few events are not in the counts, so they get no samples. */
    session_drop_samples_in(worker->session, machine.firmware.image_base, machine.firmware.image_size);
    for (unsigned event = 0; event < session_events(worker->session)->count; event++) {
        struct event_record record;
        session_describe_event(worker->session, event, &record);
        measure_add_event(&job->totals[event], &record, worker == job->run.workers);
        if (job->run.worker_count > 1)
            capture_core_event(console_capture(), worker->cpu->index, event, &record);
    }
    return STATUS_OK;
}

/* A function's symbol goes out with the first frame in it, so a cut capture still has its names. */
struct symbol_sender {
    struct encoder *encoder;
    const struct program *program;
    bool *sent; /* by symbol */
};

static void send_symbol(void *context, uint64_t address)
{
    struct symbol_sender *sender = context;
    const struct symbol *symbol = symbols_find(sender->program->symbols, address);
    if (!symbol || sender->sent[symbol - sender->program->symbols.items])
        return;
    sender->sent[symbol - sender->program->symbols.items] = true;
    const struct twins twins =
        twins_find(&sender->program->elf, symbol->name, symbol->address - (uintptr_t)sender->program->base);
    char *name = twins_name(&twins, symbol->name);
    encode_symbol(sender->encoder, symbol->address, symbol->size, name);
    free(name);
    free(twins.all.items);
}

static void send_samples(const struct run *run, struct encoder *encoder)
{
    struct symbol_sender sender = {encoder, run->program,
                                   allocate(run->program->symbols.count, sizeof *sender.sent)};
    encoder->on_new_frame = send_symbol;
    encoder->context = &sender;
    for (const struct worker *worker = run->workers; worker < run->workers + run->worker_count; worker++)
        dump_samples(worker->session, encoder, worker->cpu->index);
    encoder->on_new_frame = NULL;
    encoder->context = NULL;
    free(sender.sent);
}

static void send_image(const struct program *program, struct encoder *encoder)
{
    char build_id[BUILD_ID_TEXT_SIZE];
    elf_build_id(&program->elf, build_id);
    encode_image(encoder, &(struct image_record){.base = (uintptr_t)program->base,
                                                 .size = program->size,
                                                 .name = program->arguments[0],
                                                 .build_id = build_id});
    encoder_flush(encoder);
}

static void report(struct record_job *job)
{
    struct run *run = &job->run;

    measure_record_facts(run);
    struct encoder *encoder = dump_begin_encoder(run->workers->session, console_capture());
    send_image(run->program, encoder);
    run_on_each(run, send_counts, job);
    for (unsigned event = 0; event < session_events(run->workers->session)->count; event++)
        capture_event(console_capture(), event, &job->totals[event]);

    /* The samples are held back, so that the readable report gets out first if the serial line is cut. */
    console_hold();
    send_samples(run, encoder);

    struct report_options options = {.rows = job->settings->rows, .before_end = true};
    /* A firmware's screen cannot be scrolled back. */
    if (firmware_output_has_screen() && !options.rows) {
        options.rows = SUMMARY_ROWS;
        options.keys = SORT_SYMBOL;
    }
    console_report(&options);
}

enum status command_record(struct cpu *cpu, const struct settings *settings)
{
    struct record_job job = {
        .settings = settings,
        .default_ring_bytes =
            min_u64(DEFAULT_RING_BYTES,
                    align_down((machine_heap()->high - machine_heap()->low) / 8, LEAST_RING_BYTES)),
    };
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
