#pragma once

#include "lib/job/settings.h"
#include "lib/unwind/image_map.h"

/* A host gets this at once, and then stops sampling from outside. */
void dump_clock(void);

/* Unwinds the journal, and sends the capture and its report. Sampling is over, and no firmware is called. */
void dump_boot(struct image_map *images, const struct settings *settings, const char *failure);
