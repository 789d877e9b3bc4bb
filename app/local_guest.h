/* What bareperf.efi does in a QEMU guest that our host command started. docs/start.md describes it. */
#pragma once

#include <stdbool.h>

#include "lib/util/message.h"

/* Pauses the machine. The host takes its snapshot then, so a restored machine begins by returning from here.
 */
enum status local_guest_pause(void);

/* If the host offers a job on the channel and it arrives whole, its files become the machine's. */
bool local_guest_take_job(void);
