#include "host/targets/link.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "host/linux/stacks.h"
#include "host/targets/serial_input.h"
#include "lib/base/bits.h"
#include "lib/job/link.h"
#include "lib/profile/read.h"

#define DEFAULT_TIMEOUT_MS 120000U
#define INTERRUPT_EVERY_MS 200U
#define SILENCE_MS         20000U /* after an interrupt, how long a target may say nothing */
#define WIND_DOWN_MS       60000U /* and how long it may take in all to send what it has */
#define EXIT_MS            2000U
#define PARITY_MS          20U
#define WAITING_POLL_MS    100
#define LONGEST_STEP_MS    1000U
#define MAX_UNREAD_BYTES                                                                                     \
    BIT64(24) /* after its reader has gone, a program that writes this much more is stopped */
#define POLL_MS 2

struct link {
    struct job *job;
    struct line line;
    struct channel *channel;
    struct vm *vm;
    struct capture_reader reader;
    atomic_bool closed; /* nothing more will come from the serial line */
    bool idle;          /* the target waits for a job, so no more of this one will come */
    bool stopping;      /* we have asked it to stop the job */
    bool output_failed;
    uint64_t unread_bytes;
    struct serial_input *serial_input;
    struct lookahead input; /* for the channel */
    bool input_wanted;
    uint64_t heard_ms;
};

/* While we are stopped, or wait for a pager, the target waits too. That time counts towards no limit. */
uint64_t link_now_ms(void)
{
    static uint64_t last_ms, counted_ms = LONGEST_STEP_MS;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const uint64_t now_ms = (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
    counted_ms += min_u64(now_ms - last_ms, LONGEST_STEP_MS);
    last_ms = now_ms;
    return counted_ms;
}

static void on_text(void *context, const char *line)
{
    struct link *link = context;
    struct link_message message;
    if (link_parse(line, &message)) {
        link->idle |= message.type == LINK_READY;
        serial_input_hear(link->serial_input, &message);
        return;
    }
    char *named = link->job->program ? stacks_name_line(line, &link->job->program->gathering) : NULL;
    /* Through the channel a capture takes no time to speak of. */
    if (!link->channel ||
        strncmp(line, MESSAGE_PREFIX PROGRESS_PREFIX, strlen(MESSAGE_PREFIX PROGRESS_PREFIX)) != 0)
        job_show_line(named ? named : line, link->job->results);
    free(named);
}

static void on_output(void *context, unsigned stream, const uint8_t *bytes, size_t size)
{
    struct link *link = context;
    if (stream == STREAM_SVG || stream == STREAM_TREE) {
        FILE *out = stream == STREAM_SVG ? link->job->svg : link->job->tree;
        if (out)
            fwrite(bytes, 1, size, out);
        return;
    }
    /* After Ctrl-C, a reader that has stopped reading is not waited for. */
    struct pollfd reader = {.fd = stream == STDERR_FILENO ? STDERR_FILENO : STDOUT_FILENO, .events = POLLOUT};
    while (size && (!signals_caught() || poll(&reader, 1, 0) > 0)) {
        const ssize_t written = write(reader.fd, bytes, signals_caught() ? min_u64(size, PIPE_BUF) : size);
        if (written < 0 && errno == EAGAIN)
            poll(&reader, 1, WAITING_POLL_MS);
        if (written < 0 && errno != EINTR && errno != EAGAIN) {
            link->output_failed |= errno != EPIPE;
            link->unread_bytes += size;
            return;
        }
        bytes += written < 0 ? 0 : written;
        size -= written < 0 ? 0 : (size_t)written;
    }
}

uint64_t link_timeout_ms(const struct settings *settings)
{
    return settings->timeout_ms ? settings->timeout_ms : DEFAULT_TIMEOUT_MS;
}

/* Bytes that a stuck or closed line does not accept are dropped. The caller then times out on the answer. */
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

/* ---- Over the serial line alone ---- */

/* Returns how much has come, which may be nothing. */
static size_t read_line(struct link *link, char *bytes, size_t capacity)
{
    const ssize_t size = read(link->line.from_target, bytes, capacity);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
        link->closed = true;
    return size < 0 ? 0 : (size_t)size;
}

/* Copies the line to the log. It is a thread, as a UART does not wait while a pager holds up our output. */
static void *drain_line(void *context)
{
    struct link *link = context;
    char bytes[1 << 16];
    while (!link->closed) {
        poll(&(struct pollfd){.fd = link->line.from_target, .events = POLLIN}, 1, POLL_MS);
        if (!write_all(link->job->log, bytes, read_line(link, bytes, sizeof bytes)))
            link->closed = true;
    }
    return NULL;
}

static void attend_line(struct link *link)
{
    if (!link->stopping)
        serial_input_attend(link->serial_input);
    poll(NULL, 0, POLL_MS);
    if (job_read_log(link->job, &link->reader))
        link->heard_ms = link_now_ms();
}

/* ---- With a channel ---- */

static void on_frame(void *context, unsigned stream, const uint8_t *bytes, size_t size)
{
    struct link *link = context;
    link->heard_ms = link_now_ms();
    if (stream != CHANNEL_STREAM_LOG) {
        on_output(link, stream, bytes, size);
        return;
    }
    link->output_failed |= !write_all(link->job->log, bytes, size);
    job_read_log(link->job, &link->reader);
}

static void wake(struct link *link)
{
    link->input_wanted = false;
    link_write(&link->line.to_target, (const char[]){CHANNEL_WAKE}, 1);
}

static void on_doorbell(struct link *link)
{
    const enum channel_request request = channel_request(link->channel);
    channel_take_frames(link->channel, on_frame, link);
    if (request == CHANNEL_WANTS_JOB) {
        channel_answer_job(link->channel);
        wake(link);
    } else if (request == CHANNEL_WANTS_ROOM) {
        channel_answer_room(link->channel);
        wake(link);
    } else if (request == CHANNEL_WANTS_INPUT) {
        lookahead_consume(&link->input, channel_input_taken(link->channel));
    }
    link->input_wanted = request == CHANNEL_WANTS_INPUT;
    link->idle |= request == CHANNEL_DONE;
}

/* Beside the doorbells, the line has only what a program writes to the UART itself. */
static void attend_channel(struct link *link)
{
    char bytes[1 << 12];
    struct pollfd ready[] = {{.fd = link->line.from_target, .events = POLLIN},
                             {.fd = link->input_wanted ? STDIN_FILENO : -1, .events = POLLIN}};
    poll(ready, LENGTH(ready), link->input_wanted ? WAITING_POLL_MS : POLL_MS);
    if (link->input_wanted && link->stopping) {
        channel_answer_interrupted(link->channel);
        wake(link);
    } else if (ready[1].revents) {
        channel_answer_input(link->channel, &link->input);
        wake(link);
    }
    const size_t size = read_line(link, bytes, sizeof bytes);
    channel_take_frames(link->channel, on_frame, link);
    for (const char *next = bytes, *end = bytes + size; next < end && !link->idle;) {
        const char *doorbell = memchr(next, CHANNEL_DOORBELL, (size_t)(end - next));
        if (doorbell != next)
            on_frame(link, CHANNEL_STREAM_LOG, (const uint8_t *)next,
                     (size_t)((doorbell ? doorbell : end) - next));
        if (doorbell)
            on_doorbell(link);
        next = doorbell ? doorbell + 1 : end;
    }
}

/* ---- Either way ---- */

/* Returns whether more can come. */
static bool attend(struct link *link)
{
    /* Asked first, so that all that came before the end is still read. */
    const bool is_open = !link->closed && (!link->vm || vm_is_running(link->vm));
    link->channel ? attend_channel(link) : attend_line(link);
    return is_open && !link->idle && !(link->channel && link->channel->damaged);
}

/* The channel says when a job is done. A serial line has only the capture's last record. */
static bool job_goes_on(struct link *link)
{
    return attend(link) && (link->channel || !link->reader.profile.ended);
}

/* Asks the target to stop the program and send what it has, for as long as that seems to be happening. */
static void wind_down(struct link *link)
{
    const uint64_t began = link->heard_ms = link_now_ms();
    const unsigned signals = signals_caught();
    uint64_t asked = 0;
    link->stopping = true;
    do {
        if (link_now_ms() - asked >= INTERRUPT_EVERY_MS) {
            link_write(&link->line.to_target, (char[]){LINK_INTERRUPT}, 1);
            asked = link_now_ms();
        }
    } while (job_goes_on(link) && signals_caught() == signals &&
             link_now_ms() - link->heard_ms < SILENCE_MS && link_now_ms() - began < WIND_DOWN_MS);
}

/* Parity lines follow the capture's last record. */
static void await_parity(struct link *link)
{
    const uint64_t ended_ms = link_now_ms();
    while (link->reader.profile.lines > 2 && link_now_ms() - max_u64(link->heard_ms, ended_ms) < PARITY_MS &&
           link_now_ms() - ended_ms < EXIT_MS && attend(link))
        ;
}

static enum status conclude(const struct link *link, bool timed_out, uint64_t timeout_ms)
{
    const struct profile *profile = &link->reader.profile;
    if (link->output_failed)
        return fail(STATUS_FAILED, "cannot write the program's output");
    if (profile_is_whole(profile) && profile->status == STATUS_OK)
        return STATUS_OK;
    if (link->unread_bytes >= MAX_UNREAD_BYTES)
        return fail(STATUS_FAILED, "the program was stopped, as nobody reads its output any more");
    if (timed_out)
        return fail(STATUS_FAILED, "timed out after %g seconds%s; --timeout allows more",
                    (double)timeout_ms / 1000, profile->ended ? "" : ", and the target no longer answers");
    if (link->channel && link->channel->damaged)
        return fail(STATUS_FAILED, "the program overwrote the memory that carries its results");
    if (profile->lines_lost)
        return fail(STATUS_FAILED, "%lu lines from the target were damaged", profile->lines_lost);
    if (profile->ended || signals_caught())
        return profile->ended ? (enum status)profile->status : STATUS_FAILED;
    if (link->idle)
        return fail(STATUS_FAILED, "the results end early: the target restarted, or the line lost the rest");
    if (!link->vm)
        return fail(STATUS_FAILED, "the line to the target closed in mid-run");
    vm_show_errors(link->vm);
    return fail(
        STATUS_FAILED,
        "the machine reset or stopped in mid-run\n"
        "a program in ring 0 can do that by a triple fault, if it overwrites our tables or loads its own");
}

static enum status follow(struct link *link)
{
    const uint64_t timeout_ms = link_timeout_ms(link->job->settings), began = link_now_ms();
    bool running = true, timed_out = false;
    while (running && !timed_out && !signals_caught() && link->unread_bytes < MAX_UNREAD_BYTES) {
        running = job_goes_on(link);
        timed_out = running && link_now_ms() - began >= timeout_ms;
    }
    if (running)
        wind_down(link);
    if (!link->channel)
        await_parity(link);
    capture_read_finish(&link->reader);
    link->job->has_results = link->reader.profile.event_count;
    return conclude(link, timed_out, timeout_ms);
}

static enum status follow_with_thread(struct link *link)
{
    pthread_t thread;
    const int error = pthread_create(&thread, NULL, drain_line, link);
    if (error)
        return fail(STATUS_FAILED, "cannot start a thread: %s", strerror(error));
    const enum status status = follow(link);
    link->closed = true;
    pthread_join(thread, NULL);
    return status;
}

static enum status follow_channel(struct link *link)
{
    link->job->log = memory_file(NULL, 0);
    link->input = lookahead_open(STDIN_FILENO);
    const enum status status = follow(link);
    lookahead_consume(&link->input, channel_input_taken(link->channel));
    lookahead_close(&link->input);
    return status;
}

enum status link_follow(struct job *job, struct line line, struct channel *channel, struct vm *vm)
{
    struct link *link = allocate(1, sizeof *link);
    link->job = job;
    link->line = line;
    link->channel = channel;
    link->vm = vm;
    link->serial_input = serial_input_open(line.to_target);
    link->reader.listener = (struct capture_listener){.text = on_text, .output = on_output, .context = link};
    job->started = true;
    const enum status status = channel ? follow_channel(link) : follow_with_thread(link);
    capture_read_clear(&link->reader);
    serial_input_close(link->serial_input);
    free(link);
    return status;
}
