#pragma once

#include "lib/base/pei_record.h"
#include "lib/job/settings.h"
#include "lib/unwind/causes.h"

/* Unwinds the journal, and sends the capture and its report. Sampling is over, and no firmware is called.
 * `pei` may be NULL. */
void dump_boot(struct image_map *images, struct cause_finder *finder, const struct pei_record *pei,
               const struct settings *settings, const char *doubted_origin, const char *failure);
