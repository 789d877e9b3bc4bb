/* The libraries that have crossed the serial line, so that they need not again. */
#pragma once

#include "lib/base/arena.h"
#include "lib/job/tree.h"

/* Keeps at most that much of `memory` for them. Without this call none is kept. */
void libraries_open(struct arena *memory, size_t most);

/* Stores their IDs, and returns how many bytes that took. */
size_t libraries_list(uint8_t *to);

/* Empty, with `overrun` set, if it is not there or is damaged. All are then forgotten. */
struct bytes libraries_find(uint64_t id);

/* After a job. If there is no room, the earlier ones go. */
void libraries_keep(struct bytes tree);
