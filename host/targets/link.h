#pragma once

#include "host/system/process.h"
#include "host/targets/target.h"

/*
 * Starts QEMU and attends to its serial line until the job ends, the time is up or the user interrupts. QEMU
 * is gone when this returns. With `boots_quickly`, a guest that stays silent is given up on sooner.
 */
enum status link_run(arguments *command, struct job *job, bool boots_quickly);
