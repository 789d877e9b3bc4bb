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

static enum status run_until_signal(struct local_guest *guest)
{
    remark("serving; reach it with --target served, and end it with Ctrl-C");
    local_resume(guest);
    while (vm_is_running(&guest->vm) && !signals_caught())
        usleep(POLL_US);
    if (signals_caught())
        return STATUS_OK;
    vm_show_errors(&guest->vm);
    return fail(STATUS_FAILED, "the machine stopped or reset");
}

static enum status serve(struct local_guest *guest, arguments *command, int folder)
{
    const int starting = remote_lock_start(folder, LOCK_EX);
    enum status status = start(guest, command, folder);
    const bool started = status == STATUS_OK;
    if (started)
        status = publish(guest, folder);
    close(starting);
    if (status == STATUS_OK)
        status = run_until_signal(guest);
    if (started)
        local_end(guest);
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
