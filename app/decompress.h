/* zstd, with no use of the heap, so that it changes no address that a job sees. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/bytes.h"

/* The size of the frame's contents. It is more than any memory holds if the frame does not say. */
uint64_t decompressed_size(struct bytes frame);

/* Memory for one decompress() at a time. NULL if it does not fit. */
void *decompress_workspace(struct arena *memory);

/* False unless the frame holds exactly `size` bytes, and its checksum is right. The prefix may be empty. */
bool decompress(void *workspace, struct bytes frame, struct bytes prefix, void *contents, size_t size);
