/* The disks of `boot --disk`. */
#pragma once

#include "host/system/process.h"
#include "lib/job/settings.h"

/* The file that an argument names, from malloc. */
char *disk_argument_path(const char *argument);

/* Refuses a bus that there is not. */
enum status disks_check(const struct texts *disks);

/* The firmware tries them in their order. What the guest writes is lost. */
void disks_add_arguments(arguments *command, const struct texts *disks);
