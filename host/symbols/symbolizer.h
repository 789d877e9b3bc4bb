/* Names and lines that the target did not know, from llvm-symbolizer. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/util/message.h"

/* Names the frames that have no name from `path`, as sources_find() takes it. */
enum status symbolize_functions(struct profile *profile, const char *path);

/*
 * "file.c:12" or NULL for each frame, from `path` if given and else from the programs that `record` kept.
 * The array and its strings are from malloc.
 */
enum status symbolize_lines(const struct profile *profile, const char *path, char ***lines);

/* Gives each inlined call a frame of its own. `*renumbered`, from malloc, has each old frame's innermost new
 * one. */
enum status symbolize_inlines(struct profile *profile, const char *path, uint32_t **renumbered);

/* The file that has the code at `address`, from malloc, and how its addresses differ. NULL after complaining.
 */
char *symbolize_code_file(const struct profile *profile, const char *path, uint64_t address, uint64_t *bias);

/* C++ and Rust names. They stay as they are if llvm-cxxfilt cannot be run. */
void symbolize_demangle(struct profile *profile);
