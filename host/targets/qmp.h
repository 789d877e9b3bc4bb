/* A client of QEMU's machine protocol (docs/interop/qmp-spec.rst). Commands are queued, and run in order. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "host/system/process.h"

struct qmp {
    int socket;
    char error[256];   /* why a command or a migration has failed; else empty */
    char shutdown[32]; /* why the machine has stopped, such as "guest-reset"; else empty */
    size_t size;
    char received[4096];
};

/* Adds a monitor to QEMU's command. Returns its end of the socket, to be closed once it runs; or -1. */
int qmp_open(struct qmp *qmp, arguments *command);

/* `parameters` is a JSON object. With a `file` other than -1, QEMU gets that descriptor too. */
void qmp_send(const struct qmp *qmp, const char *command, const char *parameters, int file);

/* Reads what has come, and returns whether the event was in it. For MIGRATION, only a completed one counts.
 */
bool qmp_saw_event(struct qmp *qmp, const char *name);

/* The same, but it waits some seconds for an event that is sure to come. */
bool qmp_await_event(struct qmp *qmp, const char *name);
