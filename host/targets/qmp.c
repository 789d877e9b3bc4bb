#include "host/targets/qmp.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/util/alloc.h"

#define PATIENCE_MS 10000

int qmp_open(struct qmp *qmp, arguments *command)
{
    int monitor[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, monitor) != 0)
        return -1;
    fcntl(monitor[1], F_SETFD, 0);
    arguments_add(command, "-chardev");
    arguments_add(command, "socket,id=monitor,fd=%d", monitor[1]);
    arguments_add(command, "-mon");
    arguments_add(command, "monitor,mode=control");
    *qmp = (struct qmp){.socket = monitor[0]};
    qmp_send(qmp, "qmp_capabilities", "{}", -1);
    return monitor[1];
}

void qmp_send(const struct qmp *qmp, const char *command, const char *parameters, int file)
{
    char *text = format_string("{\"execute\": \"%s\", \"arguments\": %s}\n", command, parameters);
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof file)];
    } rights = {.bytes = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){text, strlen(text)}, .msg_iovlen = 1};
    if (file >= 0) {
        rights.header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(&rights.header), &file, sizeof file);
        message.msg_control = &rights;
        message.msg_controllen = sizeof rights;
    }
    sendmsg(qmp->socket, &message, MSG_NOSIGNAL); /* if QEMU is gone, its supervisor finds that out */
    free(text);
}

static bool is_event(struct qmp *qmp, json_t *message, const char *name)
{
    const char *event = "", *status = "", *error = "", *reason = "";
    json_unpack(message, "{s?s, s?{s?s, s?s}, s?{s?s}}", "event", &event, "data", "status", &status, "reason",
                &reason, "error", "desc", &error);
    if (strcmp(event, "SHUTDOWN") == 0)
        snprintf(qmp->shutdown, sizeof qmp->shutdown, "%s", reason);
    const bool is_migration = strcmp(event, "MIGRATION") == 0;
    if (*error || (is_migration && strcmp(status, "failed") == 0))
        snprintf(qmp->error, sizeof qmp->error, "%s", *error ? error : "QEMU's migration failed");
    return strcmp(event, name) == 0 && (!is_migration || strcmp(status, "completed") == 0);
}

/* QEMU sends one object a line. */
bool qmp_saw_event(struct qmp *qmp, const char *name)
{
    const ssize_t got =
        recv(qmp->socket, qmp->received + qmp->size, sizeof qmp->received - qmp->size, MSG_DONTWAIT);
    qmp->size += got > 0 ? (size_t)got : 0;
    bool seen = false;
    for (const char *end; !seen && (end = memchr(qmp->received, '\n', qmp->size));) {
        const size_t length = (size_t)(end + 1 - qmp->received);
        json_t *message = json_loadb(qmp->received, length, 0, NULL);
        seen = message && is_event(qmp, message, name);
        json_decref(message);
        qmp->size -= length;
        memmove(qmp->received, end + 1, qmp->size);
    }
    return seen;
}

bool qmp_await_event(struct qmp *qmp, const char *name)
{
    struct pollfd ready = {.fd = qmp->socket, .events = POLLIN};
    bool seen = qmp_saw_event(qmp, name);
    while (!seen && !*qmp->error && !(ready.revents & POLLHUP) &&
           TEMP_FAILURE_RETRY(poll(&ready, 1, PATIENCE_MS)) > 0)
        seen = qmp_saw_event(qmp, name);
    return seen;
}
