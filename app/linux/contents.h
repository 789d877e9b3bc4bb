/* A regular file's bytes. Those that the host sent are never changed, so that each run starts from them. */
#pragma once

#include "app/linux/nodes.h"

/* The bytes at `offset`, for reading. `*size` is cut to how many lie together there. */
const void *contents_at(const struct inode *node, uint64_t offset, size_t *size);

/* What lies beyond the file's end is not copied. */
void contents_copy(const struct inode *node, uint64_t offset, void *to, size_t size);

/* The file's own page that holds `offset`, for writing or sharing. NULL if memory is short. */
char *contents_page(struct inode *node, uint64_t offset);

/* No page beyond the new end may be mapped: see memory_truncate(). */
void contents_resize(struct inode *node, uint64_t size);
