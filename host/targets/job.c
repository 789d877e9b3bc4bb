/* A job: the files that a target is given, and the log that comes back. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/stick/write.h"
#include "host/targets/target.h"
#include "lib/base/assert.h"
#include "lib/base/bits.h"
#include "lib/job/link.h"
#include "lib/util/words.h"

void job_attach(struct job_files *files, const char *name, int file)
{
    ASSERT(files->count < LENGTH(files->items));
    if (file >= 0)
        files->items[files->count++] = (struct job_file){name, file};
}

enum status job_finish_build(const struct job *job)
{
    return job->program ? program_finish_build(job->program) : STATUS_OK;
}

enum status job_collect_files(struct job_files *files, const struct job *job, const struct settings *settings)
{
    const enum status built = job_finish_build(job);
    *files = job->attached;
    if (built != STATUS_OK)
        return built;

    char *line = NULL;
    size_t size = 0, words = 0;
    FILE *out = open_memstream(&line, &size);
    settings_forward(settings, out);
    if (job->program)
        words_quote(out, job->program->name);
    for (char **word = job->program ? job->program->arguments : settings->operands; *word; word++, words++)
        words_quote(out, *word);
    fclose(out);

    job_attach(files, FILE_JOB, memory_file(line, size));
    job_attach(files, FILE_PROGRAM, job->program ? job->program->file : -1);
    job_attach(files, FILE_TREE, job->program ? job->program->tree : -1);
    job_attach(files, FILE_EVENTS, job->events_file);
    free(line);
    if (size >= MAX_COMMAND_LINE || words > MAX_ARGUMENTS)
        return fail(STATUS_BAD_INPUT, "a command can have at most %u arguments and %u bytes", MAX_ARGUMENTS,
                    MAX_COMMAND_LINE - 1);
    return STATUS_OK;
}

enum status job_deliver(struct job *job)
{
    if (!job->settings->image)
        return target_run(job);
    const enum status status = job_finish_build(job);
    return status == STATUS_OK ? stick_write(job) : status;
}

bool job_read_log(struct job *job, struct capture_reader *reader)
{
    char bytes[1 << 16];
    const off_t before = job->log_read;
    for (ssize_t size; (size = pread(job->log, bytes, sizeof bytes, job->log_read)) > 0;
         job->log_read += size)
        capture_read(reader, bytes, (size_t)size);
    return job->log_read > before;
}

void job_show_line(const char *line, FILE *results)
{
    FILE *out = strncmp(line, MESSAGE_PREFIX, strlen(MESSAGE_PREFIX)) == 0 ? stderr : results;
    char *printable = format_string("%s", line);
    make_printable(printable);
    if (out)
        fprintf(out, "%s\n", printable);
    free(printable);
}
