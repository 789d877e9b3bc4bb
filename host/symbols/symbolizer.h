/* Names and lines that the target did not know, from llvm-symbolizer. */
#pragma once

#include "lib/message.h"
#include "lib/profile.h"

/* Names the frames that have no name from `elf_path`, which is refused if the capture knows another build. */
enum status symbolize_functions(struct profile *profile, const char *elf_path);

/*
 * "file.c:12" or NULL for each frame, from `elf_path` if given and else from the programs that `record` kept.
 * The array and its strings are from malloc.
 */
enum status symbolize_lines(const struct profile *profile, const char *elf_path, char ***lines);
