#include <stdlib.h>

#include "app/commands/commands.h"
#include "app/console.h"
#include "app/machine.h"
#include "app/measure.h"
#include "lib/report/report.h"
#include "sampler/dump.h"

#define DEFAULT_HZ         4000U
#define DEFAULT_RING_BYTES BIT64(24)

static enum status choose_events(struct run *run, const struct settings *settings,
                                 const struct bp_sampling *sampling)
{
    char *asked = measure_asked_events(settings);
    enum bp_status status = bp_sample(run->session,
                                      asked                  ? asked
                                      : settings->exact_only ? "instructions"
                                                             : "cycles",
                                      sampling);
    free(asked);

    if (status == BP_ERR_NO_PMU) {
        remark("%s\nsampling cpu-clock from a timer instead%s", bp_error(run->session),
               settings->period ? ", with the period in nanoseconds" : "");
        status = bp_sample(run->session, "cpu-clock", sampling);
    }
    if (status != BP_OK)
        return measure_refuse(run->session, status);
    run->ticks = bit_count(session_sampled_counters(run->session)) < run->session->stream_count;
    return measure_check_events(run->session, settings);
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

static void report(const struct run *run, const struct settings *settings)
{
    const struct program *program = run->program;
    char build_id[BUILD_ID_TEXT_SIZE];
    elf_build_id(&program->elf, build_id);

    measure_record_facts(run);
    send_image(program->arguments[0], (uintptr_t)program->base, program->size, build_id);
    send_image("bareperf.efi", machine.firmware.image_base, machine.firmware.image_size, "");
    dump_session(run->session, console_capture(), run->cpu->index);
    send_symbols(program);

    /* The END record has to come last, but this report is of a whole capture. */
    struct profile *profile = console_profile();
    profile->ended = true;
    report_profile(stdout, profile, &(struct report_options){.rows = settings->rows});
    profile->ended = false;
}

enum status command_record(struct cpu *cpu, const struct settings *settings)
{
    struct bp_sampling sampling = {
        .period = settings->period,
        .frequency = settings->frequency ? (uint32_t)settings->frequency : DEFAULT_HZ,
        .stacks = settings->stacks,
        .seed = settings->seed,
        .ring_bytes = settings->ring_bytes ? settings->ring_bytes : DEFAULT_RING_BYTES,
    };
    struct program program;
    struct run run = {
        .cpu = cpu,
        .program = &program,
        .session = measure_open(cpu, sampling.ring_bytes + sampling.ring_bytes / 4),
        .deadline = measure_deadline(settings),
    };

    enum status status = choose_events(&run, settings, &sampling);
    if (status == STATUS_OK)
        status = program_open(&program, settings->operands);
    if (status == STATUS_OK)
        status = run_program(&run);
    if (run.measured)
        report(&run, settings);
    measure_close(run.session);
    return status;
}
