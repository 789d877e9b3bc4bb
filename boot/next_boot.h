/* A Driver#### entry that loads bareperf-dxe.efi on the next boot only. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/util/message.h"

/*
 * `job` becomes the driver's command line. Any earlier entry of ours is replaced. First the driver is started
 * for a trial, in which it sets up all that it needs and gives that back, so that a refusal comes now.
 */
enum status next_boot_install(const char *job);

/* Whether an entry of ours is waiting. */
bool next_boot_is_armed(void);

/* Adds to the log on our disk why the boot that was armed has no capture. */
void next_boot_log_failure(const char *reason);

/* A trial's command line is the job with this before it. */
#define TRIAL_PREFIX "try "

/* In the driver. Unloads it, and so does not return. `refusal` is NULL if the job can be done. */
void next_boot_end_trial(const char *refusal);

/* Removes our entries, and returns how many there were; -1 if the firmware refused. */
int next_boot_cancel(void);

/* The Unix time at which the TSC was 0, or 0 if there is no clock. It stays the same if a reset keeps the
 * TSC. */
uint64_t next_boot_tsc_epoch(void);

/* Whether the driver is at work in this boot. */
bool next_boot_has_come(void);
