#pragma once

#include "host/targets/target.h"

/* A job's `boot`: runs QEMU, samples it until the driver takes over, and leaves both parts in the job's log.
 */
enum status boot_run(arguments *command, struct job *job, enum target target);
