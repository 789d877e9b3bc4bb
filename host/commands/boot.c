/* `boot`, and `stat` and `record` of a .efi program. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/boot/machine.h"
#include "host/boot/run.h"
#include "host/commands/commands.h"
#include "host/commands/tables.h"
#include "host/embedded/embedded.h"
#include "host/symbols/symbolizer.h"
#include "lib/profile/read.h"
#include "lib/report/report.h"

bool runs_efi_program(const struct settings *settings)
{
    bool runs = settings->command == COMMAND_STAT || settings->command == COMMAND_RECORD;
    const char *extension = runs ? strrchr(settings->operands[0], '.') : NULL;
    return extension && strcasecmp(extension, ".efi") == 0;
}

static enum status save_counts(const struct profile *profile, const struct settings *settings,
                               enum status status)
{
    char *table = NULL;
    size_t size = 0;
    FILE *out = settings->output ? open_memstream(&table, &size) : stderr;
    if (settings->json)
        report_counts_json(out, profile);
    else if (settings->separator)
        report_counts_separated(out, profile, settings->separator);
    else
        report_counts(out, profile);
    if (settings->output) {
        fclose(out);
        status = save_result(settings->output, (struct mapping){table, size}, status, false);
        free(table);
    }
    return status;
}

/* The capture is saved first, so that wrong symbols cost only the report. */
static enum status show(struct mapping log, const struct settings *settings, const char *output,
                        enum status status)
{
    static struct capture_reader reader;
    capture_read(&reader, log.bytes, log.size);
    capture_read_finish(&reader);
    if (settings->command == COMMAND_STAT)
        return save_counts(&reader.profile, settings, status);

    status = save_capture(output, "", log, status);
    enum status named = symbolize(&reader.profile, &settings->symbols, NULL);
    if (named == STATUS_OK)
        report_profile(settings->command == COMMAND_BOOT ? stdout : stderr, &reader.profile,
                       &(struct report_options){.rows = settings->rows});
    return status == STATUS_OK ? named : status;
}

/* The driver is too small to carry the vendors' event names. */
static enum status choose_tables(const struct settings *settings, int *file)
{
    enum status status = tables_for_target(settings, file);
    if (status == STATUS_OK && *file < 0 && settings->events.count)
        *file = memory_file(embedded_events, (uintptr_t)embedded_events_end - (uintptr_t)embedded_events);
    return status;
}

enum status command_boot(const struct settings *asked)
{
    static char *no_arguments[] = {NULL};
    struct settings settings = *asked;
    char *loader = settings.operands[0];
    const char *output =
        settings.output || settings.command == COMMAND_STAT ? settings.output : DEFAULT_CAPTURE;
    struct built_program program = {
        .file = -1, .name = loader ? basename(loader) : NULL, .arguments = no_arguments};
    struct job job = {.settings = &settings, .program = loader ? &program : NULL, .boot = boot_run};
    settings.boot.firmware_only = !loader && !settings.boot.disk;

    enum status status = machine_check(&settings);
    const char *inputs[] = {loader, machine_firmware(&settings), settings.boot.disk, settings.boot.kernel};
    for (size_t i = 0; status == STATUS_OK && output && i < sizeof inputs / sizeof *inputs; i++)
        status = check_result(&settings, output, (const char *[]){inputs[i], NULL});
    if (status == STATUS_OK && output)
        status = check_result(&settings, output, settings.symbols.items);
    if (status == STATUS_OK)
        status = choose_tables(&settings, &job.events_file);
    if (status != STATUS_OK)
        return status;
    signals_catch();
    status = target_run(&job);
    return job.has_results ? show(map_file(job.log), &settings, output, status) : status;
}
