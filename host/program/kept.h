/* The copies of programs and libraries in the cache, from which a later report takes names, lines and code.
 */
#pragma once

#include "host/program/program.h"
#include "lib/object/elf.h"
#include "lib/profile/profile.h"

/* Keeps the files of those images that `profile` has, or with NULL of all. */
void kept_add(const struct built_program *program, const struct profile *profile);

/* An image's path there, from malloc, which counts as a use of it. NULL if `build_id` is not hexadecimal. */
char *kept_path(const char *build_id);

/* The path of its detached debug file, from malloc, or NULL. */
char *kept_debug_path(const char *build_id);

/* The same for the file at `path`, whose .gnu_debuglink is followed too. */
char *kept_find_debug(const struct elf *elf, const char *path);

/* When the oldest part of that program was compiled; 0 if that is not known. */
struct timespec kept_build_time(const char *path);
