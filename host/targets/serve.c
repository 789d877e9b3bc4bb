#include "host/targets/serve.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "host/system/files.h"
#include "host/targets/remote.h"

/* QEMU gets the socket ready-made, so a command can connect, and wait, while the machine is still booting. */
static enum status listen_and_run(arguments *command, int folder)
{
    struct sockaddr_un address = remote_served_address(folder);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    unlink(address.sun_path);
    if (bind(listener, (const struct sockaddr *)&address, sizeof address) != 0 || listen(listener, 8) != 0) {
        complain("cannot listen for commands: %s", strerror(errno));
        close(listener);
        return STATUS_FAILED;
    }
    arguments_add(command, "-chardev");
    arguments_add(command, "socket,id=line,fd=%d,server=on,wait=off", listener);

    int nothing = memory_file(NULL, 0);
    remark("serving; reach it with --target served, and end it with Ctrl-C");
    process_run(command, nothing, nothing, nothing);
    unlink(address.sun_path);
    close(listener);
    if (signals_caught())
        return STATUS_OK;
    struct mapping errors = map_file(nothing);
    remark("%.*s", (int)errors.size, errors.bytes ? (const char *)errors.bytes : "");
    return fail(STATUS_FAILED, "the machine stopped or reset");
}

enum status serve_run(arguments *command)
{
    int folder = remote_served_folder();
    if (folder < 0)
        return STATUS_FAILED;
    enum status status = flock(folder, LOCK_EX | LOCK_NB) == 0
                             ? listen_and_run(command, folder)
                             : fail(STATUS_FAILED, "you are serving a target already");
    close(folder);
    return status;
}
