/* ELF files of either class, as the host reads them. */
#pragma once

#include "host/system/files.h"
#include "lib/base/text.h"
#include "lib/code/code.h"
#include "lib/object/elf.h"

/* A 32-bit file gets 64-bit headers and symbols, in a copy that stays mapped. `error` may be NULL. */
bool elf_file_open(struct elf *elf, struct mapping file, struct text *error);

/* Empty in a file that holds only debug information. */
struct bytes elf_file_section(const struct elf *elf, const Elf64_Shdr *section);

/* The section of code that holds `address`; empty if there is none. */
struct code elf_file_code(const struct elf *elf, uint64_t address, unsigned word_size);

/* Of the function with that name; 0 if there is none. */
uint64_t elf_file_address(const struct elf *elf, const char *name);
