#include "host/targets/serve.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "host/targets/local.h"
#include "host/targets/remote.h"

#define POLL_US    100000U
#define EARLY_LINE "early-line"

/* Under another name until the guest is ready, so that nothing a client sends can get into a snapshot. */
static enum status start(struct local_guest *guest, arguments *command, int folder)
{
    const struct sockaddr_un address = remote_served_address(folder, EARLY_LINE);
    const int listener = socket(AF_UNIX, SOCK_STREAM, 0), nothing = memory_file(NULL, 0);
    char *chardev = format_string("socket,id=line,fd=%d,server=on,wait=off", listener);
    unlinkat(folder, EARLY_LINE, 0);
    const enum status status =
        bind(listener, (const struct sockaddr *)&address, sizeof address) == 0 && listen(listener, 8) == 0
            ? local_start(guest, command, chardev, (const int[]){nothing, nothing})
            : fail(STATUS_FAILED, "cannot listen for commands: %s", strerror(errno));
    free(chardev);
    close(listener);
    close(nothing);
    return status;
}

static enum status publish(const struct local_guest *guest, int folder)
{
    char *memory = format_string("/proc/%d/fd/%d", getpid(), guest->channel_file);
    unlinkat(folder, SERVED_CHANNEL, 0);
    const bool done = symlinkat(memory, folder, SERVED_CHANNEL) == 0 &&
                      renameat(folder, EARLY_LINE, folder, SERVED_LINE) == 0;
    free(memory);
    return done ? STATUS_OK : fail(STATUS_FAILED, "cannot listen for commands: %s", strerror(errno));
}

/* Until a signal, or until the machine resets, as it does when a job has damaged it. */
static enum status serve_once(struct local_guest *guest, arguments *command, int folder, bool is_first)
{
    const size_t words = command->count;
    const int starting = remote_lock_start(folder, LOCK_EX);
    enum status status = start(guest, command, folder);
    const bool started = status == STATUS_OK;
    if (started)
        status = publish(guest, folder);
    close(starting);
    if (status == STATUS_OK) {
        remark(is_first ? "serving; reach it with --target served, and end it with Ctrl-C"
                        : "the machine reset, and has been started again");
        local_resume(guest);
        while (vm_is_running(&guest->vm) && !signals_caught())
            usleep(POLL_US);
        if (!signals_caught())
            vm_show_errors(&guest->vm);
    }
    if (started)
        local_end(guest);
    close(guest->channel_file);
    while (command->count > words)
        free(command->items[--command->count]);
    return status;
}

static enum status serve(struct local_guest *guest, arguments *command, int folder)
{
    enum status status = STATUS_OK;
    for (bool is_first = true; status == STATUS_OK && !signals_caught(); is_first = false)
        status = serve_once(guest, command, folder, is_first);
    unlinkat(folder, SERVED_LINE, 0);
    unlinkat(folder, SERVED_CHANNEL, 0);
    return status;
}

enum status serve_run(arguments *command, struct job *job, enum target target)
{
    struct local_guest guest = {.target = target, .job = job, .line_output = -1};
    const int folder = remote_served_folder();
    if (folder < 0)
        return STATUS_FAILED;
    const enum status status = flock(folder, LOCK_EX | LOCK_NB) == 0
                                   ? serve(&guest, command, folder)
                                   : fail(STATUS_FAILED, "you are serving a target already");
    close(folder);
    return status;
}
