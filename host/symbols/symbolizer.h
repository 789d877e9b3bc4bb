/* Names and lines that the target did not know, from llvm-symbolizer. */
#pragma once

#include "lib/job/settings.h"
#include "lib/profile/profile.h"
#include "lib/util/message.h"

/* `paths` are files or folders: see sources_find(). With none, the program that `record` kept is used. */

/* Gives every function the name that all outputs show. With `renumbered` it also does symbolize_inlines(). */
enum status symbolize(struct profile *profile, const struct texts *paths, uint32_t **renumbered);

/* `(*lines)[frame]` becomes "file.c:12", or NULL. The array and its strings are from malloc. */
enum status symbolize_lines(const struct profile *profile, const struct texts *paths, char ***lines);

/*
 * Gives each inlined call a frame of its own. `*renumbered`, from malloc, maps each old frame to the
 * innermost of the frames that replace it.
 */
enum status symbolize_inlines(struct profile *profile, const struct texts *paths, uint32_t **renumbered);

/*
 * Finds the file that has the code at `address`. `*file` is from malloc. An address in the capture, minus
 * `*bias`, is the address in a disassembly of that file.
 */
enum status symbolize_code_file(const struct profile *profile, const struct texts *paths, uint64_t address,
                                char **file, uint64_t *bias);

/* Demangles C++ and Rust names. Call it last. Names stay as they are if a demangler is missing. */
void symbolize_demangle(struct profile *profile);
