/* What we need of an ELF file's DWARF, through libdw. Addresses are the file's own. */
#pragma once

#include "lib/code/epilogue.h"
#include "lib/object/elf.h"

struct debug_info;

/* Never fails: a file with no DWARF just has no answers. `elf` is that file. */
struct debug_info *debug_info_open(const char *path, const struct elf *elf);
void debug_info_close(struct debug_info *info);

/* From .eh_frame or .debug_frame. For a caller, `address` is the last byte of its call. */
struct return_rule debug_info_rule(struct debug_info *info, uint64_t address);

/* The file that defines the function which starts at `address`, or NULL. It lasts as long as `info`. */
const char *debug_info_file(struct debug_info *info, uint64_t address);

/*
 * The debug information of a function that the linker dropped claims address 0 and up. Below this address it
 * may hide that of real code.
 */
uint64_t debug_info_dropped_end(struct debug_info *info);
