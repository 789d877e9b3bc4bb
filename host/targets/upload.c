/* Stop and wait: each line is repeated until it is acknowledged, so the target's small FIFO is never outrun.
 */
#include "host/targets/upload.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "host/system/process.h"
#include "host/targets/link.h"
#include "lib/base/bits.h"
#include "lib/job/link.h"
#include "lib/profile/line.h"

#define RESEND_MS   1500U /* a part takes 0.7 s at 9600 baud */
#define MAX_RESENDS 20U
#define PATIENCE_MS 3000U /* before the user is told what we are doing */

struct upload {
    struct line line;
    struct job *job;
    bool closed;
    bool awaiting_start; /* then a line of the capture is as good as the acknowledgement */
    size_t length;
    char text[4 * CAPTURE_MAX_LINE];
};

static bool holds_capture_line(const char *text)
{
    struct capture_line line;
    while ((text = capture_find_line(text, CAPTURE_MARKER, &line)))
        if (line.sound)
            return true;
    return false;
}

static bool end_line(struct upload *upload, struct link_message *message, uint64_t job)
{
    upload->text[upload->length] = '\0';
    upload->length = 0;
    if (link_parse(upload->text, message))
        return message->job == job;
    if (!upload->awaiting_start || !holds_capture_line(upload->text))
        return false;
    dprintf(upload->job->log, "%s\r\n", upload->text);
    message->type = LINK_STARTED;
    return true;
}

/* The next message about `job`. A byte at a time, so that what follows it stays unread. */
static bool receive(struct upload *upload, struct link_message *message, uint64_t job, uint64_t until_ms)
{
    while (!upload->closed && !signals_caught() && link_now_ms() < until_ms) {
        char byte;
        ssize_t got = read(upload->line.from_target, &byte, 1);
        if (got <= 0) {
            upload->closed = got == 0 || (errno != EAGAIN && errno != EINTR);
            poll(&(struct pollfd){.fd = upload->line.from_target, .events = POLLIN}, 1, 100);
        } else if (byte == '\n' || upload->length + 1 == sizeof upload->text) {
            if (end_line(upload, message, job))
                return true;
        } else if (byte && byte != '\r') {
            upload->text[upload->length++] = byte;
        }
    }
    return false;
}

static enum status give_up(const struct upload *upload, const char *otherwise)
{
    if (signals_caught())
        return STATUS_FAILED;
    return fail(STATUS_FAILED, "%s", upload->closed ? "the line to the target closed" : otherwise);
}

/* The line may be a firmware menu's or a root shell's, so until bareperf answers, the probe is all that is
 * sent. */
static enum status greet(struct upload *upload)
{
    struct link_message answer = {0};
    uint64_t began = link_now_ms(), deadline = began + link_timeout_ms(upload->job->settings);
    link_write(&upload->line.to_target, (char[]){LINK_PROBE}, 1);

    bool answered = receive(upload, &answer, 0, min_u64(began + PATIENCE_MS, deadline));
    if (!answered && !upload->closed && !signals_caught() && link_now_ms() < deadline) {
        remark("waiting for bareperf.efi to answer");
        answered = receive(upload, &answer, 0, deadline);
    }
    if (!answered)
        return give_up(upload, "bareperf.efi did not answer: is it running with no job, and at this speed?\n"
                               "nothing was sent but one ENQ character");
    if (answer.type != LINK_READY || answer.offset != LINK_VERSION)
        return fail(STATUS_FAILED, "the target runs another version of bareperf.efi");
    return STATUS_OK;
}

static enum status send_all(struct upload *upload, const uint8_t *bytes, size_t size)
{
    struct link_message out = {0}, answer;
    uint64_t told_ms = link_now_ms();
    unsigned resends = 0;
    while (!out.job)
        if (getrandom(&out.job, sizeof out.job, 0) < 0)
            return fail(STATUS_FAILED, "cannot draw a job number: %s", strerror(errno));

    while (resends < MAX_RESENDS && !upload->closed && !signals_caught()) {
        out.size = min_u64(size - out.offset, LINK_PART_BYTES);
        out.type = out.size ? LINK_PART : LINK_RUN;
        out.total = out.size ? size : capture_crc(bytes, size);
        memcpy(out.bytes, bytes + out.offset, out.size);
        upload->awaiting_start = out.type == LINK_RUN;
        link_send(&out, link_write, &upload->line.to_target);

        /* An answer that moves nothing on is to an earlier copy: acting on it would double all later traffic.
         */
        bool moved = false;
        for (uint64_t until = link_now_ms() + RESEND_MS;
             !moved && receive(upload, &answer, out.job, until);) {
            if (answer.type == LINK_STARTED)
                return STATUS_OK;
            if (answer.type == LINK_REFUSED)
                return fail(STATUS_FAILED, "the target has no room for a job of %zu bytes", size);
            moved = answer.type == LINK_RECEIVED && answer.offset <= size &&
                    (answer.offset > out.offset || !answer.offset);
        }
        resends = moved && answer.offset ? 0 : resends + 1;
        out.offset = moved ? answer.offset : out.offset;
        if (link_now_ms() - told_ms >= PATIENCE_MS) {
            remark("sending the job: %lu of %zu bytes", out.offset, size);
            told_ms = link_now_ms();
        }
    }
    return give_up(upload, "the target stopped acknowledging the job");
}

/* Lines of source are the host's business, and would be most of the bytes. */
static int without_debug_information(int program)
{
    arguments command = {0};
    int stripped = memory_file(NULL, 0);
    arguments_add(&command, "%sobjcopy", cross_prefix());
    arguments_add(&command, "--strip-debug");
    arguments_add(&command, "/proc/self/fd/%d", program);
    arguments_add(&command, "/proc/self/fd/%d", stripped);
    bool done = process_run(&command, program, STDERR_FILENO, STDERR_FILENO);
    arguments_free(&command);
    return done ? stripped : program;
}

enum status upload_bundle(const struct job *job, struct mapping *bundle)
{
    struct job_files files;
    struct settings settings = *job->settings;
    settings.link = true;
    if (job_collect_files(&files, job, &settings) != STATUS_OK)
        return STATUS_BAD_INPUT;

    char *bytes = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&bytes, &size);
    for (const struct job_file *file = files.items; file < files.items + files.count; file++) {
        struct mapping contents = map_file(
            strcmp(file->name, FILE_PROGRAM) == 0 ? without_debug_information(file->file) : file->file);
        struct link_file header = {.size = contents.size};
        snprintf(header.name, sizeof header.name, "%s", file->name);
        fwrite(&header, sizeof header, 1, out);
        if (contents.size)
            fwrite(contents.bytes, 1, contents.size, out);
        fwrite(&(struct link_file){0}, 1, -contents.size % sizeof header, out);
    }
    fclose(out);

    *bundle = (struct mapping){bytes, size};
    return STATUS_OK;
}

enum status upload_greet(struct line line, struct job *job)
{
    return greet(&(struct upload){.line = line, .job = job});
}

enum status upload_job(struct line line, struct job *job)
{
    struct mapping bundle;
    if (upload_bundle(job, &bundle) != STATUS_OK)
        return STATUS_BAD_INPUT;
    job->log = memory_file(NULL, 0);
    enum status status =
        bundle.size <= LINK_MAX_JOB_BYTES
            ? upload_greet(line, job)
            : fail(STATUS_BAD_INPUT, "a job can be at most %lu MiB", LINK_MAX_JOB_BYTES >> 20);
    if (status == STATUS_OK)
        status = send_all(&(struct upload){.line = line, .job = job}, bundle.bytes, bundle.size);
    free((void *)bundle.bytes);
    return status;
}
