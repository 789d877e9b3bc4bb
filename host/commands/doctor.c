/* `doctor` from the host, which keeps the file that a stick would. So a second run knows where the first
 * hung. */
#include <stdlib.h>
#include <string.h>

#include "host/commands/commands.h"
#include "host/targets/target.h"
#include "lib/job/link.h"
#include "lib/job/steps.h"
#include "lib/job/stick.h"

/* Only from the doctor's first line on, as the firmware's console can name the user's devices. */
static void copy_findings(FILE *out, struct mapping log)
{
    const char *start = log.bytes ? memmem(log.bytes, log.size, DOCTOR_TITLE, strlen(DOCTOR_TITLE)) : NULL;
    if (!start)
        return;
    char *text = strndup(start, log.size - (size_t)(start - (const char *)log.bytes));
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && rest;) {
        line[strcspn(line, "\r")] = '\0';
        make_printable(line);
        if (*line != '@')
            fprintf(out, "%s\n", line);
    }
    free(text);
}

static enum status add_findings(const char *path, struct mapping history, int log)
{
    char *all;
    size_t size;
    FILE *out = open_memstream(&all, &size);
    if (history.bytes)
        fwrite(history.bytes, 1, history.size, out);
    copy_findings(out, map_file(log));
    fclose(out);
    const enum status status =
        size > history.size ? save_file(path, (struct mapping){all, size}, false) : STATUS_OK;
    if (status == STATUS_OK && size > history.size)
        remark("added this to %s", path);
    free(all);
    return status;
}

enum status command_doctor(const struct settings *settings)
{
    if (settings->image)
        return command_on_target(settings);
    const char *path = settings->output ? settings->output : STICK_DOCTOR;
    const struct mapping history = map_path(path);
    if (history.bytes && (history.size < strlen(DOCTOR_TITLE) ||
                          memcmp(history.bytes, DOCTOR_TITLE, strlen(DOCTOR_TITLE)) != 0))
        return fail(STATUS_BAD_INPUT, "will not add to %s, which `doctor` did not write", path);

    struct job job = {.settings = settings, .results = stdout, .events_file = -1, .log = -1};
    if (history.bytes)
        job_attach(&job.attached, FILE_DOCTOR, memory_file(history.bytes, history.size));
    signals_catch();
    const enum status status = target_run(&job);
    return job.log < 0 || add_findings(path, history, job.log) == STATUS_OK ? status : STATUS_FAILED;
}
