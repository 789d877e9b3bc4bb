/* Names and lines that the target did not know, from llvm-symbolizer. */
#pragma once

#include "lib/message.h"
#include "lib/profile.h"

/* Names the frames that have no name from `path`, as sources_find() takes it. */
enum status symbolize_functions(struct profile *profile, const char *path);

/*
 * "file.c:12" or NULL for each frame, from `path` if given and else from the programs that `record` kept.
 * The array and its strings are from malloc.
 */
enum status symbolize_lines(const struct profile *profile, const char *path, char ***lines);
