/* Our copies of what a target may hold already (enum link_base), and compressing a job against them. */
#pragma once

#include "host/system/files.h"
#include "lib/job/link.h"

/* The job as it is sent, against those of the target's bases that we have too. The caller frees the bytes. */
struct mapping serial_pack_job(struct mapping bundle, const uint64_t base_ids[LINK_BASES]);

/* Keeps a copy in the cache, if the target will keep one. */
void serial_keep_job(struct mapping bundle);
