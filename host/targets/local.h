/* A guest of our own, restored from a snapshot if there is one, and else booted. */
#pragma once

#include "host/targets/channel.h"
#include "host/targets/qmp.h"
#include "host/targets/vm.h"

struct local_guest {
    enum target target;
    struct job *job;
    int line_output; /* what the guest sends on its UART, or -1 if that goes to a socket */

    struct vm vm;
    struct qmp qmp;
    struct channel channel;
    int channel_file;
};

/*
 * Brings the guest to where it has paused itself, ready for a job. The first three fields are the caller's to
 * set. `chardev` describes the UART's end, and `streams` are QEMU's standard input and output.
 */
enum status local_start(struct local_guest *guest, arguments *command, const char *chardev,
                        const int streams[2]);
void local_resume(const struct local_guest *guest);
void local_end(struct local_guest *guest);

/* Starts a guest for one job, and runs that. */
enum status local_run(arguments *command, struct job *job, enum target target);
