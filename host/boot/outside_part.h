/* The host's part of a boot's capture. */
#pragma once

#include "host/boot/lines.h"
#include "host/boot/outside.h"
#include "lib/profile/read.h"

/* Any may be NULL. */
struct outside_facts {
    const char *emulator, *repeat;
    const char *end_mark, *failure; /* of a run that has no part of the driver's */
};

/* Appends the samples and lines to `log`: as more of the driver's run that `reader` has read, or else as a
 * run. */
void outside_part_send(struct outside *outside, const struct lines *lines,
                       const struct capture_reader *reader, int log, const struct outside_facts *facts);
