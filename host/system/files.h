/* Where our files are, and reading and writing the user's without ever losing one. */
#pragma once

#include <time.h>

#include <stdbool.h>
#include <stddef.h>

#include "lib/util/message.h"

struct mapping {
    const void *bytes;
    size_t size;
};

/* From malloc. */
char *path_beside_command(const char *name);

/* What execvp() would run, from malloc. `name` itself if it has a slash, or is nowhere on PATH. */
char *path_of_program(const char *name);

/* A file with no name, so that nothing is left however we end. Children see it as /proc/self/fd/N. */
int memory_file(const void *bytes, size_t size);

/* Stays mapped. `bytes` is NULL if the file is empty or cannot be mapped. */
struct mapping map_file(int file);
struct mapping map_path(const char *path);

bool write_all(int file, const void *bytes, size_t size);

/* Replaces `path` whole or not at all. With `keep_old`, what was there becomes PATH.old. */
enum status save_file(const char *path, struct mapping contents, bool keep_old);

/* For what is too large to hold: a file with no name, on `path`'s disk if that allows, so saving need not
 * copy it. */
int draft_file(const char *path);
enum status save_draft(const char *path, int draft, bool keep_old);

static inline bool is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}
