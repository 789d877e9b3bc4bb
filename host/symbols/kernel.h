/* Checks an ELF file against code that ran with no loader to tell us of it: a kernel, or what a kernel runs.
 */
#pragma once

#include "host/symbols/candidate.h"

/* `*bias` becomes an address in the capture, minus that address in the file. */
enum match kernel_match(const struct profile *profile, const struct elf *elf, uint64_t *bias);
