/* A Driver#### entry that loads bareperf-dxe.efi on the next boot only. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/util/message.h"

/* `job` becomes the driver's command line. Any earlier entry of ours is replaced. */
enum status next_boot_install(const char *job);

/* Removes our entries, and returns how many there were; -1 if the firmware refused. */
int next_boot_cancel(void);

/* The Unix time at which the TSC was 0, or 0 if there is no clock. It stays the same if a reset keeps the
 * TSC. */
uint64_t next_boot_tsc_epoch(void);

/* Whether the driver is at work in this boot. */
bool next_boot_has_come(void);
