#pragma once

#include "lib/job/settings.h"
#include "lib/unwind/causes.h"

/* Unwinds the journal, and sends the capture and its report. Sampling is over, and no firmware is called. */
void dump_boot(struct image_map *images, struct cause_finder *finder, const struct settings *settings, const char *doubted_origin, const char *failure);
