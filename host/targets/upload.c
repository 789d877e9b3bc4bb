#include "host/targets/upload.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "host/system/process.h"
#include "host/targets/link.h"
#include "host/targets/serial_bases.h"
#include "host/targets/serial_sender.h"
#include "lib/base/bits.h"
#include "lib/profile/line.h"

#define WAIT_MS     50    /* for the line, between looks at the clock */
#define PATIENCE_MS 3000U /* before the user is told what we are doing */

struct upload {
    struct line line;
    struct job *job;
    bool closed;
    uint64_t base_ids[LINK_BASES];            /* from the target's greeting */
    uint64_t library_ids[LINK_MAX_LIBRARIES]; /* likewise; 0 for none */

    /* The line of text that is arriving. */
    size_t length;
    char text[4 * CAPTURE_MAX_LINE];
};

static bool goes_on(const struct upload *upload)
{
    return !upload->closed && !signals_caught();
}

/* False if no whole line has arrived. Reads a byte at a time, so that the job's results stay unread. */
static bool read_line(struct upload *upload)
{
    char byte;
    ssize_t got;
    while ((got = read(upload->line.from_target, &byte, 1)) > 0) {
        if (byte == '\n' || upload->length + 1 == sizeof upload->text) {
            upload->text[upload->length] = '\0';
            upload->length = 0;
            return true;
        }
        if (byte && byte != '\r')
            upload->text[upload->length++] = byte;
    }
    upload->closed = got == 0 || (errno != EAGAIN && errno != EINTR);
    return false;
}

static void wait_for_line(const struct upload *upload, bool wants_to_write)
{
    struct pollfd ends[] = {{.fd = upload->line.from_target, .events = POLLIN},
                            {.fd = wants_to_write ? upload->line.to_target : -1, .events = POLLOUT}};
    poll(ends, LENGTH(ends), WAIT_MS);
}

static enum status give_up(const struct upload *upload, const char *otherwise)
{
    if (signals_caught())
        return STATUS_FAILED;
    return fail(STATUS_FAILED, "%s", upload->closed ? "the line to the target closed" : otherwise);
}

static enum status accept_greeting(struct upload *upload, const struct link_message *ready)
{
    if (ready->offset != LINK_VERSION)
        return fail(
            STATUS_FAILED,
            "the target runs another version of bareperf.efi: its link protocol is %lu, and ours is %u\n"
            "start it from the bareperf.efi that came with this command",
            ready->offset, LINK_VERSION);
    struct bytes ids = bytes_over(ready->bytes, ready->size);
    for (unsigned base = 0; base < LINK_BASES; base++)
        upload->base_ids[base] = bytes_fixed(&ids, sizeof(uint64_t));
    for (size_t i = 0; i < LINK_MAX_LIBRARIES; i++)
        upload->library_ids[i] = bytes_fixed(&ids, sizeof(uint64_t));
    return STATUS_OK;
}

/* The serial line may be a firmware menu's or a root shell's, so we send only the probe until bareperf
 * answers. */
static enum status greet(struct upload *upload)
{
    const uint64_t began_ms = link_now_ms(), timeout_ms = link_timeout_ms(upload->job->settings);
    bool probed = false, told = false;
    while (goes_on(upload) && link_now_ms() - began_ms < timeout_ms) {
        struct link_message message;
        probed = probed || serial_write(upload->line.to_target, (char[]){LINK_PROBE}, 1);
        if (!read_line(upload))
            wait_for_line(upload, !probed);
        else if (link_parse(upload->text, &message) && message.type == LINK_READY)
            return accept_greeting(upload, &message);
        if (!told && link_now_ms() - began_ms >= PATIENCE_MS) {
            remark("waiting for bareperf.efi to answer");
            told = true;
        }
    }
    return give_up(upload, "bareperf.efi did not answer: is it running with no job, and at this speed?\n"
                           "nothing was sent but one ENQ character");
}

static bool holds_capture_line(const char *text)
{
    struct capture_line line;
    while ((text = capture_find_line(text, CAPTURE_MARKER, &line)))
        if (line.sound)
            return true;
    return false;
}

/* What the line of text says about the transfer. LINK_RECEIVED means that the transfer goes on. */
static enum link_type hear(const struct upload *upload, struct transfer_sender *transfer)
{
    struct link_message message;
    if (link_parse(upload->text, &message)) {
        transfer_hear(transfer, link_now_ms(), &message);
        return message.id == transfer->id ? message.type : LINK_RECEIVED;
    }
    /* The job's capture has begun, so LINK_STARTED was lost. */
    if (transfer->polls && holds_capture_line(upload->text)) {
        dprintf(upload->job->log, "%s\r\n", upload->text);
        return LINK_STARTED;
    }
    return LINK_RECEIVED;
}

/* Random, as the target runs each ID once, and never 0, which the greeting has. */
static uint64_t new_job_id(void)
{
    uint32_t random;
    if (getrandom(&random, sizeof random, 0) < 0)
        exit(fail(STATUS_FAILED, "cannot draw a job number: %s", strerror(errno)));
    return (uint64_t)random + 1;
}

/* Returns the target's last word, which is LINK_RECEIVED if the transfer did not finish. */
static enum link_type send_job(struct upload *upload, struct mapping bundle)
{
    const struct mapping packed = serial_pack_job(bundle, upload->base_ids);
    serial_keep_job(bundle);
    uint64_t told_ms = link_now_ms();
    struct serial_sender sender = {
        .transfer = transfer_begin(LINK_RUN, new_job_id(), packed.bytes, packed.size, told_ms),
        .to_target = upload->line.to_target,
    };

    enum link_type answer = LINK_RECEIVED;
    while (answer == LINK_RECEIVED && goes_on(upload) &&
           !transfer_has_failed(&sender.transfer, link_now_ms())) {
        if (read_line(upload))
            answer = hear(upload, &sender.transfer);
        else
            wait_for_line(upload, serial_sender_write(&sender));
        if (link_now_ms() - told_ms >= PATIENCE_MS) {
            remark("sending the job: %lu of %zu bytes", transfer_progress(&sender.transfer), packed.size);
            told_ms = link_now_ms();
        }
    }
    free((void *)packed.bytes);
    return answer;
}

static enum status start_job(struct upload *upload, struct mapping bundle)
{
    enum link_type answer = send_job(upload, bundle);
    /* The target's bases were not what their IDs said. */
    if (answer == LINK_CORRUPT) {
        memset(upload->base_ids, 0, sizeof upload->base_ids);
        answer = send_job(upload, bundle);
    }
    switch (answer) {
    case LINK_STARTED:
        return STATUS_OK;
    case LINK_REFUSED:
        return fail(STATUS_FAILED, "the target has no room for a job of %zu bytes", bundle.size);
    case LINK_CORRUPT:
        return fail(STATUS_FAILED, "the job was corrupted in the target's memory: restart the target");
    default:
        return give_up(upload, "the target stopped acknowledging the job");
    }
}

/* Only the host reads debug information, and it would be most of the bytes. */
static int without_debug_information(int program)
{
    arguments command = {0};
    int stripped = memory_file(NULL, 0);
    arguments_add(&command, "%sobjcopy", cross_prefix());
    arguments_add(&command, "--strip-debug");
    arguments_add(&command, "--keep-file-symbols"); /* they tell static functions apart */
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
    const enum status status = job_collect_files(&files, job, &settings);
    if (status != STATUS_OK)
        return status;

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

static enum status bundle_for_line(const struct upload *upload, struct mapping *bundle)
{
    struct job job = *upload->job;
    struct built_program program;
    if (job.program && job.program->tree >= 0) {
        program = *job.program;
        program.tree = gather_leave_out(map_file(program.tree), upload->library_ids, LINK_MAX_LIBRARIES);
        job.program = &program;
    }
    const enum status status = upload_bundle(&job, bundle);
    if (status == STATUS_OK && bundle->size > LINK_MAX_JOB_BYTES)
        return fail(STATUS_BAD_INPUT, "a job can be at most %lu MiB", LINK_MAX_JOB_BYTES >> 20);
    return status;
}

enum status upload_job(struct line line, struct job *job)
{
    struct upload upload = {.line = line, .job = job};
    struct mapping bundle = {0};
    enum status status = job_finish_build(job);
    job->log = memory_file(NULL, 0);
    if (status == STATUS_OK)
        status = greet(&upload);
    if (status == STATUS_OK)
        status = bundle_for_line(&upload, &bundle);
    if (status == STATUS_OK)
        status = start_job(&upload, bundle);
    free((void *)bundle.bytes);
    return status;
}
