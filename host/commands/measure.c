/* `stat` and `record`. As with perf, standard output is the program's alone. */
#include <stdlib.h>
#include <sys/stat.h>

#include "host/commands/commands.h"
#include "host/commands/tables.h"
#include "host/system/process.h"
#include "host/targets/target.h"

static enum status build_and_run(struct job *job, struct built_program *program, const char *output)
{
    enum status status = program_find(program, job->settings);
    job->program = program;
    signals_catch();
    if (status == STATUS_OK && output)
        status = check_output(output, program->inputs);
    if (status == STATUS_OK)
        status = tables_for_target(job->settings, &job->events_file);
    if (status == STATUS_OK)
        status = program_begin_build(program, job->settings);
    return status == STATUS_OK ? job_deliver(job) : status;
}

enum status save_result(const char *path, struct mapping contents, enum status run, bool is_capture)
{
    struct stat earlier;
    bool aside = run != STATUS_OK && stat(path, &earlier) == 0 && S_ISREG(earlier.st_mode) && earlier.st_size;
    char *name = format_string("%s%s", path, aside ? ".failed" : "");
    enum status status = save_file(name, contents, is_capture && !aside);
    if (status == STATUS_OK && aside)
        remark("wrote the failed run to %s, and left %s as it was", name, path);
    else if (status == STATUS_OK && is_capture)
        remark("wrote %s (%zu bytes)", name, contents.size);
    free(name);
    return run == STATUS_OK ? status : run;
}

enum status command_stat(const struct settings *settings)
{
    struct built_program program;
    char *table = NULL;
    size_t size = 0;
    struct job job = {.settings = settings,
                      .results = settings->output ? open_memstream(&table, &size) : stderr};

    enum status status = build_and_run(&job, &program, settings->output);
    if (settings->output) {
        fclose(job.results);
        if (job.has_results)
            status = save_result(settings->output, (struct mapping){table, size}, status, false);
        free(table);
    }
    program_free(&program);
    return status;
}

enum status command_record(const struct settings *settings)
{
    struct built_program program;
    const char *output = settings->output ? settings->output : DEFAULT_CAPTURE;
    struct job job = {.settings = settings, .results = stderr};

    enum status status = build_and_run(&job, &program, settings->image ? NULL : output);
    if (job.has_results) {
        program_keep(&program);
        status = save_result(output, map_file(job.log), status, true);
    }
    program_free(&program);
    return status;
}
