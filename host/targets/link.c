#include "host/targets/link.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/bits.h"
#include "lib/job/link.h"
#include "lib/profile/read.h"

#define DEFAULT_TIMEOUT_MS 120000U
#define QUICK_BOOT_MS      30000U
#define INTERRUPT_EVERY_MS 200U
#define SILENCE_MS         20000U /* after an interrupt, how long a target may say nothing */
#define WIND_DOWN_MS       60000U /* and how long it may take in all to send what it has */
#define EXIT_MS            2000U
#define PARITY_MS          20U
#define POLL_MS            2
#define KVM_FAILURE        "KVM internal error"

struct link {
    struct job *job;
    struct capture_reader reader;
    pid_t qemu; /* 0 if there is none, or once it has been waited for */
    bool remote, closed;
    atomic_bool drained; /* no more of a remote target's line goes into the log */
    bool idle;           /* the target waits for a job, so no more of this one will come */
    int to_target, from_target, qemu_errors;
    off_t log_read;
    size_t input_wanted;
    uint64_t heard_ms;
    bool output_failed;
};

uint64_t link_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static void on_text(void *context, const char *line)
{
    struct link *link = context;
    struct link_message message;
    if (link->remote && link_parse(line, &message)) {
        link->idle |= message.type == LINK_READY;
        return;
    }
    FILE *out = strncmp(line, MESSAGE_PREFIX, strlen(MESSAGE_PREFIX)) == 0 ? stderr : link->job->results;
    if (!link->remote &&
        strncmp(line, MESSAGE_PREFIX PROGRESS_PREFIX, strlen(MESSAGE_PREFIX PROGRESS_PREFIX)) == 0)
        return;
    char *printable = format_string("%s", line);
    make_printable(printable);
    fprintf(out, "%s\n", printable);
    free(printable);
}

static void on_output(void *context, unsigned stream, const uint8_t *bytes, size_t size)
{
    struct link *link = context;
    if (stream == STREAM_SVG) {
        if (link->job->svg)
            fwrite(bytes, 1, size, link->job->svg);
        return;
    }
    link->output_failed |= !write_all(stream == STDERR_FILENO ? STDERR_FILENO : STDOUT_FILENO, bytes, size);
}

static void on_input(void *context, size_t size)
{
    ((struct link *)context)->input_wanted = size;
}

uint64_t link_timeout_ms(const struct settings *settings)
{
    return settings->timeout_ms ? settings->timeout_ms : DEFAULT_TIMEOUT_MS;
}

/* What a stuck or closed line does not take is dropped, and then missed by whoever waits for the answer. */
void link_write(void *line, const char *bytes, size_t size)
{
    struct pollfd ready = {.fd = *(const int *)line, .events = POLLOUT};
    while (size && poll(&ready, 1, (int)EXIT_MS) > 0) {
        ssize_t sent = send(ready.fd, bytes, size, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent < 0 && errno == ENOTSOCK)
            sent = write(ready.fd, bytes, size);
        if (sent <= 0)
            return;
        bytes += sent;
        size -= (size_t)sent;
    }
}

/* Standard input is read only when the program asks, so that we never wait on a pipe that it does not use. */
static void pass_input(struct link *link)
{
    struct link_message message = {.type = LINK_INPUT};
    ssize_t got = read(STDIN_FILENO, message.bytes, min_u64(link->input_wanted, sizeof message.bytes));
    message.size = got < 0 ? 0 : (size_t)got;
    link_send(&message, link_write, &link->to_target);
    link->input_wanted = 0;
}

/* In a thread, as a UART does not wait while a pager holds up the program's output. */
static void *drain(void *context)
{
    struct link *link = context;
    struct pollfd line = {.fd = link->from_target, .events = POLLIN};
    char bytes[1 << 16];
    while (!link->drained) {
        poll(&line, 1, POLL_MS);
        ssize_t size = read(line.fd, bytes, sizeof bytes);
        if (size < 0 ? errno != EAGAIN && errno != EINTR
                     : !size || !write_all(link->job->log, bytes, (size_t)size))
            link->drained = true;
    }
    return NULL;
}

/* Every line goes to a file first, which unlike a pipe never fills up and holds the target back. */
static void attend(struct link *link)
{
    char bytes[1 << 16];
    struct pollfd input = {.fd = link->input_wanted ? STDIN_FILENO : -1, .events = POLLIN};
    if (poll(&input, 1, POLL_MS) > 0)
        pass_input(link);
    link->closed |= link->drained;
    if (link->qemu && waitpid(link->qemu, NULL, WNOHANG) == link->qemu) {
        link->qemu = 0;
        link->closed = true;
    }
    for (ssize_t size; (size = pread(link->job->log, bytes, sizeof bytes, link->log_read)) > 0;
         link->log_read += size) {
        capture_read(&link->reader, bytes, (size_t)size);
        link->heard_ms = link_now_ms();
    }
    link->job->started = link->remote || link->reader.runs;
}

static bool is_running(const struct link *link)
{
    return !link->closed && !link->idle && !link->reader.profile.ended;
}

/* QEMU does not exit when KVM fails; it only says so. */
static bool kvm_failed(const struct link *link)
{
    char text[4096];
    ssize_t size = pread(link->qemu_errors, text, sizeof text, 0);
    return size > 0 && memmem(text, (size_t)size, KVM_FAILURE, strlen(KVM_FAILURE));
}

/* Asks the target to stop the program and send what it has, for as long as that seems to be happening. */
static void wind_down(struct link *link)
{
    uint64_t began = link_now_ms(), asked = 0;
    unsigned signals = signals_caught();
    link->heard_ms = began;
    link->input_wanted = 0;
    while (is_running(link) && signals_caught() == signals && link_now_ms() - link->heard_ms < SILENCE_MS &&
           link_now_ms() - began < WIND_DOWN_MS) {
        if (link_now_ms() - asked >= INTERRUPT_EVERY_MS) {
            link_write(&link->to_target, (char[]){LINK_INTERRUPT}, 1);
            asked = link_now_ms();
        }
        attend(link);
    }
}

/* After a whole run QEMU is left to exit by itself, as it may have files to write. */
static void end_qemu(struct link *link)
{
    for (uint64_t began = link_now_ms();
         link->qemu && link->reader.profile.ended && link_now_ms() - began < EXIT_MS;)
        attend(link);
    if (link->qemu) {
        kill(link->qemu, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(link->qemu, NULL, 0));
    }
}

static enum status conclude(const struct link *link, bool timed_out, uint64_t timeout_ms)
{
    const struct profile *profile = &link->reader.profile;
    if (link->output_failed)
        return fail(STATUS_FAILED, "cannot write the program's output");
    if (profile_is_whole(profile) && profile->status == STATUS_OK)
        return STATUS_OK;
    if (timed_out)
        return fail(STATUS_FAILED, "timed out after %g seconds%s; --timeout allows more",
                    (double)timeout_ms / 1000,
                    !link->job->started ? " before the target had started"
                    : profile->ended    ? ""
                                        : ", and the target no longer answers");
    if (profile->lines_lost)
        return fail(STATUS_FAILED, "%lu lines from the target were damaged", profile->lines_lost);
    if (profile->ended || signals_caught())
        return profile->ended ? (enum status)profile->status : STATUS_FAILED;

    if (link->idle)
        return fail(STATUS_FAILED, "the results end early: the target restarted, or the line lost the rest");
    if (link->remote)
        return fail(STATUS_FAILED, "the line to the target closed in mid-run");
    struct mapping errors = map_file(link->qemu_errors);
    if (errors.bytes)
        remark("%.*s", (int)min_u64(errors.size, 800), (const char *)errors.bytes);
    if (!link->job->started)
        return fail(STATUS_FAILED, "the target did not start");
    return fail(
        STATUS_FAILED,
        "the machine reset or stopped in mid-run\n"
        "a program in ring 0 can do that by a triple fault, if it overwrites our tables or loads its own");
}

static struct link *open_link(struct job *job, int to_target)
{
    struct link *link = allocate(1, sizeof *link);
    link->job = job;
    link->reader.listener =
        (struct capture_listener){.text = on_text, .output = on_output, .input = on_input, .context = link};
    link->to_target = to_target;
    return link;
}

static enum status follow(struct link *link, bool boots_quickly)
{
    struct job *job = link->job;
    uint64_t timeout_ms = link_timeout_ms(job->settings);
    bool timed_out = false, broken = false;

    for (uint64_t began = link_now_ms(); is_running(link) && !signals_caught() && !timed_out && !broken;) {
        attend(link);
        timed_out = link_now_ms() - began >= timeout_ms;
        broken =
            boots_quickly && (kvm_failed(link) || (!job->started && link_now_ms() - began >= QUICK_BOOT_MS));
    }
    if ((job->started || link->remote) && !broken)
        wind_down(link);
    /* For the parity that follows the last line. */
    for (uint64_t ended_ms = link_now_ms();
         link->remote && !link->closed && link_now_ms() - max_u64(link->heard_ms, ended_ms) < PARITY_MS &&
         link_now_ms() - ended_ms < EXIT_MS && link->reader.profile.lines > 2;)
        attend(link);
    end_qemu(link);
    capture_read_finish(&link->reader);
    job->has_results = link->reader.profile.event_count;
    return conclude(link, timed_out, timeout_ms);
}

static void close_link(struct link *link)
{
    capture_read_clear(&link->reader);
    free(link);
}

enum status link_follow(struct line line, struct job *job)
{
    struct link *link = open_link(job, line.to_target);
    link->from_target = line.from_target;
    link->remote = true;
    pthread_t drainer;
    int error = pthread_create(&drainer, NULL, drain, link);
    enum status status =
        error ? fail(STATUS_FAILED, "cannot start a thread: %s", strerror(error)) : follow(link, false);
    link->drained = true;
    if (!error)
        pthread_join(drainer, NULL);
    close_link(link);
    return status;
}

enum status link_run(arguments *command, struct job *job, bool boots_quickly)
{
    int line[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line) != 0)
        return fail(STATUS_FAILED, "cannot make a socket pair");
    int errors = memory_file(NULL, 0);
    job->log = memory_file(NULL, 0);
    pid_t qemu = process_start(command, line[1], job->log, errors);
    close(line[1]);

    enum status status = STATUS_FAILED;
    if (qemu > 0) {
        struct link *link = open_link(job, line[0]);
        link->qemu = qemu;
        link->qemu_errors = errors;
        status = follow(link, boots_quickly);
        close_link(link);
    }
    close(line[0]);
    close(errors);
    return status;
}
