/* A job as the files that a target is given. */
#include <stdlib.h>

#include "host/stick/write.h"
#include "host/targets/target.h"
#include "lib/job/link.h"
#include "lib/util/words.h"

void job_attach(struct job_files *files, const char *name, int file)
{
    if (file >= 0)
        files->items[files->count++] = (struct job_file){name, file};
}

enum status job_collect_files(struct job_files *files, const struct job *job, const struct settings *settings)
{
    char *line = NULL;
    size_t size = 0, words = 0;
    FILE *out = open_memstream(&line, &size);
    settings_forward(settings, out);
    if (job->program)
        words_quote(out, job->program->name);
    for (char **word = job->program ? job->program->arguments : settings->operands; *word; word++, words++)
        words_quote(out, *word);
    fclose(out);

    *files = job->attached;
    job_attach(files, FILE_JOB, memory_file(line, size));
    job_attach(files, FILE_PROGRAM, job->program ? job->program->file : -1);
    job_attach(files, FILE_EVENTS, job->events_file);
    free(line);
    if (size >= MAX_COMMAND_LINE || words > MAX_ARGUMENTS)
        return fail(STATUS_BAD_INPUT, "a command can have at most %u arguments and %u bytes", MAX_ARGUMENTS,
                    MAX_COMMAND_LINE - 1);
    return STATUS_OK;
}

enum status job_deliver(struct job *job)
{
    return job->settings->image ? stick_write(job) : target_run(job);
}
