#pragma once

#include "host/boot/flash.h"
#include "host/targets/target.h"

struct boot_job {
    struct job job;
    struct flash *flash;
    const char *repeat; /* "2 of 5", or NULL */
};

/* A boot_job's `boot`: runs QEMU, samples it until the driver takes over, and leaves both parts in the job's
 * log. */
enum status boot_run(arguments *command, struct job *job, enum target target);
