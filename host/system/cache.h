/* What the command keeps in the user's cache folder. Each folder there has a bound on its size. */
#pragma once

#include <stdint.h>

#include "host/system/files.h"

#define CACHE_SNAPSHOTS_BYTES (UINT64_C(512) << 20)
#define CACHE_PROGRAMS_BYTES  (UINT64_C(256) << 20)

/* From malloc. Makes the folders on the way to it, for this user alone. */
char *path_in_cache(const char *name);

/* Writes a file, and deletes the least recently used of its neighbours until the folder is within `bound`. */
enum status cache_save(const char *path, struct mapping contents, uint64_t bound);

void cache_mark_used(const char *path);
