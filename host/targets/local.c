#include "host/targets/local.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host/targets/link.h"
#include "host/targets/qemu.h"
#include "host/targets/snapshot.h"
#include "lib/base/bits.h"

#define POLL_MS           10
#define KVM_BOOT_MS       30000U /* some cloud hosts' KVM accepts a guest, and then never runs it */
#define MIGRATION_EVENTS  "{\"capabilities\": [{\"capability\": \"events\", \"state\": true}]}"
#define MIGRATE_UNLIMITED "{\"max-bandwidth\": 1000000000000}"

/* One attempt to start the guest. */
struct start {
    struct local_guest *guest;
    const int *streams;
    uint64_t deadline_ms;
    int console; /* a memory file with what the UART has sent */
};

static bool goes_on(struct start *start)
{
    return vm_is_running(&start->guest->vm) && !*start->guest->qmp.error && !signals_caught() &&
           link_now_ms() < start->deadline_ms;
}

/* Returns the bytes moved: 0 at the end, and -1 if there are none just now. */
static ssize_t copy_some(int from, int to)
{
    char bytes[1 << 16];
    const ssize_t size = read(from, bytes, sizeof bytes);
    return size > 0 && !write_all(to, bytes, (size_t)size) ? 0 : size;
}

static bool await_event(struct start *start, const char *name)
{
    struct local_guest *guest = start->guest;
    bool seen = false;
    while (!seen && goes_on(start)) {
        poll(&(struct pollfd){.fd = guest->qmp.socket, .events = POLLIN}, 1, guest->qmp.size ? 0 : POLL_MS);
        seen = qmp_saw_event(&guest->qmp, name);
        while (copy_some(guest->line_output, start->console) > 0)
            ;
    }
    return seen;
}

static enum status launch(struct start *start, const arguments *machine, const char *option,
                          const char *value)
{
    struct local_guest *guest = start->guest;
    arguments command = {0};
    for (size_t i = 0; i < machine->count; i++)
        arguments_add(&command, "%s", machine->items[i]);
    const int monitor = qmp_open(&guest->qmp, &command);
    if (monitor < 0) {
        arguments_free(&command);
        return fail(STATUS_FAILED, "cannot make a socket pair: %s", strerror(errno));
    }
    arguments_add(&command, "%s", option);
    if (value)
        arguments_add(&command, "%s", value);
    const enum status status = vm_start(&guest->vm, &command, start->streams[0], start->streams[1]);
    arguments_free(&command);
    close(monitor);
    qmp_send(&guest->qmp, "migrate-set-capabilities", MIGRATION_EVENTS, -1);
    return status;
}

/* Returns our end of the migration stream, or -1. */
static int begin_migration(const struct qmp *qmp, const char *command)
{
    int stream[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, stream) != 0)
        return -1;
    qmp_send(qmp, "getfd", "{\"fdname\": \"stream\"}", stream[1]);
    qmp_send(qmp, command, "{\"uri\": \"fd:stream\"}", -1);
    close(stream[1]);
    return stream[0];
}

static bool restore(struct start *start, struct mapping snapshot)
{
    struct pollfd stream = {begin_migration(&start->guest->qmp, "migrate-incoming"), POLLOUT, 0};
    for (size_t sent = 0; stream.fd >= 0 && sent < snapshot.size && goes_on(start);) {
        poll(&stream, 1, POLL_MS);
        const ssize_t size =
            send(stream.fd, (const char *)snapshot.bytes + sent, snapshot.size - sent, MSG_NOSIGNAL);
        sent += size > 0 ? (size_t)size : 0;
    }
    close(stream.fd);
    return stream.fd >= 0 && await_event(start, "MIGRATION");
}

/* Without a snapshot the next run is slower, and no more. So nothing here fails the run. */
static void save(struct start *start, const struct snapshot *snapshot)
{
    struct qmp *qmp = &start->guest->qmp;
    const int file = memory_file(NULL, 0);
    qmp_send(qmp, "migrate-set-parameters", MIGRATE_UNLIMITED, -1);
    struct pollfd stream = {begin_migration(qmp, "migrate"), POLLIN, 0};
    bool completed = false, ended = stream.fd < 0;
    while (!ended && goes_on(start)) {
        poll(&stream, 1, POLL_MS);
        ended = copy_some(stream.fd, file) == 0;
        completed |= qmp_saw_event(qmp, "MIGRATION");
    }
    completed = ended && stream.fd >= 0 && (completed || await_event(start, "MIGRATION"));
    if (*qmp->error)
        remark("this guest is booted for every run, as QEMU cannot save it: %s", qmp->error);
    else if (completed && snapshot_save(snapshot, file) != STATUS_OK)
        remark("the run goes on, but the next one will have to boot too");
    close(stream.fd);
    close(file);
}

static enum status explain_failed_boot(const struct start *start, uint64_t timeout_ms)
{
    if (signals_caught())
        return STATUS_FAILED;
    if (link_now_ms() >= start->deadline_ms && timeout_ms == link_timeout_ms(start->guest->job->settings))
        return fail(STATUS_FAILED,
                    "timed out after %g seconds before the target had started; --timeout allows more",
                    (double)timeout_ms / 1000);
    const struct mapping console = map_file(start->console);
    const char *ours =
        console.bytes ? memmem(console.bytes, console.size, MESSAGE_PREFIX, strlen(MESSAGE_PREFIX)) : NULL;
    char *line =
        ours ? format_string("%.*s", (int)((const char *)console.bytes + console.size - ours), ours) : NULL;
    if (line)
        remark("%.*s", (int)strcspn(line + strlen(MESSAGE_PREFIX), "\r\n"), line + strlen(MESSAGE_PREFIX));
    free(line);
    vm_show_errors(&start->guest->vm);
    remark("%s", start->guest->qmp.error);
    return fail(STATUS_FAILED, "the target did not start");
}

static enum status boot(struct start *start, const arguments *command, uint64_t timeout_ms)
{
    enum status status = launch(start, command, "-S", NULL);
    if (status != STATUS_OK)
        return status;
    local_resume(start->guest);

    /* A program that does not build should not wait for the firmware. */
    status = job_finish_build(start->guest->job);
    start->deadline_ms = link_now_ms() + timeout_ms;
    if (status == STATUS_OK && !await_event(start, "STOP"))
        status = explain_failed_boot(start, timeout_ms);
    if (status != STATUS_OK)
        local_end(start->guest);
    return status;
}

static enum status restore_or_boot(struct start *start, const arguments *command,
                                   const struct snapshot *snapshot)
{
    struct local_guest *guest = start->guest;
    const uint64_t timeout_ms = min_u64(link_timeout_ms(guest->job->settings),
                                        guest->target == TARGET_KVM ? KVM_BOOT_MS : UINT64_MAX);
    const struct mapping stream = snapshot ? snapshot_load(snapshot) : (struct mapping){0};
    if (stream.bytes) {
        start->deadline_ms = link_now_ms() + timeout_ms;
        if (launch(start, command, "-incoming", "defer") != STATUS_OK)
            return STATUS_FAILED;
        if (restore(start, stream))
            return STATUS_OK;
        local_end(guest);
    }
    const enum status status = boot(start, command, timeout_ms);
    if (status == STATUS_OK && snapshot)
        save(start, snapshot);
    return status;
}

enum status local_start(struct local_guest *guest, arguments *command, const char *chardev,
                        const int streams[2])
{
    const struct guest_settings *settings = &guest->job->settings->guest;
    guest->channel_file = memory_file(NULL, 0);
    if (channel_map(&guest->channel, guest->channel_file) != STATUS_OK)
        return STATUS_FAILED;

    /* An argument of the user's may name a file or a device, whose changes we would not see. */
    const bool cold = settings->cold || settings->qemu_arguments.count;
    struct snapshot snapshot = cold ? (struct snapshot){0} : snapshot_for(command, guest->target);
    arguments_add(command, "-chardev");
    arguments_add(command, "%s", chardev);
    arguments_add(command, "-object");
    arguments_add(command, "memory-backend-file,id=channel,share=on,size=%u,mem-path=/proc/self/fd/%d",
                  CHANNEL_BYTES, guest->channel_file);

    struct start start = {.guest = guest, .streams = streams, .console = memory_file(NULL, 0)};
    const enum status status = restore_or_boot(&start, command, cold ? NULL : &snapshot);
    guest->channel.memory->fixed_date = guest->target == TARGET_VPMU;
    close(start.console);
    snapshot_free(&snapshot);
    return status;
}

void local_resume(const struct local_guest *guest)
{
    qmp_send(&guest->qmp, "cont", "{}", -1);
}

void local_end(struct local_guest *guest)
{
    vm_end(&guest->vm);
    close(guest->qmp.socket);
}

/* The UART's output is a pipe, which holds 64 KiB. A socket holds a few hundred of QEMU's one-byte writes. */
enum status local_run(arguments *command, struct job *job, enum target target)
{
    int input[2], output[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, input) != 0 ||
        pipe2(output, O_CLOEXEC | O_NONBLOCK) != 0)
        return fail(STATUS_FAILED, "cannot make the guest's serial line: %s", strerror(errno));
    struct local_guest guest = {.target = target, .job = job, .line_output = output[0]};
    enum status status = local_start(&guest, command, QEMU_STDIO_LINE, (const int[]){input[1], output[1]});
    close(input[1]);
    close(output[1]);
    if (status == STATUS_OK) {
        status = channel_offer(&guest.channel, job);
        if (status == STATUS_OK) {
            local_resume(&guest);
            status = link_follow(job, (struct line){output[0], input[0]}, &guest.channel, &guest.vm);
        }
        local_end(&guest);
    }
    close(input[0]);
    close(output[0]);
    return status;
}
