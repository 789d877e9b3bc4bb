#include "host/targets/qmp.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "lib/util/alloc.h"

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
    const char *event = "", *status = "", *error = "";
    json_unpack(message, "{s?s, s?{s?s}, s?{s?s}}", "event", &event, "data", "status", &status, "error",
                "desc", &error);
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
