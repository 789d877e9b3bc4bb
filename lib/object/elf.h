/* Reads a 64-bit ELF file in memory. Every offset is checked against the file's size. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BUILD_ID_TEXT_SIZE 65U

struct elf {
    const uint8_t *bytes;
    size_t size;
    const Elf64_Ehdr *ehdr;
    const Elf64_Phdr *phdrs;
    const Elf64_Shdr *shdrs;
};

/* `bytes` must be 8-byte aligned. Returns false unless it is a complete 64-bit ELF file. */
bool elf_open(struct elf *elf, const void *bytes, size_t size);

/* NULL unless the range lies in the file and starts at a multiple of `alignment`. */
const void *elf_range(const struct elf *elf, uint64_t offset, uint64_t size, size_t alignment);

/* The first program header of that type, or NULL. */
const Elf64_Phdr *elf_find_phdr(const struct elf *elf, uint32_t type);

/* The segment whose part of the file holds `address`, or NULL. */
const Elf64_Phdr *elf_find_load(const struct elf *elf, uint64_t address);

/* The first section of that type or that name, or NULL. */
const Elf64_Shdr *elf_find_shdr(const struct elf *elf, uint32_t type);
const Elf64_Shdr *elf_find_named(const struct elf *elf, const char *name);

/* NULL unless a whole string is at that offset of the file. */
const char *elf_string(const struct elf *elf, uint64_t offset);

/* The path of its dynamic linker, or NULL. */
const char *elf_interpreter(const struct elf *elf);

/* The executable section that holds `address`, or NULL. */
const Elf64_Shdr *elf_find_code(const struct elf *elf, uint64_t address);

struct elf_symbol_table {
    const Elf64_Sym *entries;
    size_t count; /* 0 if the file has no table, or a damaged one */
    const char *names;
    size_t names_size;
};

/* A stripped file has only its dynamic symbols. */
struct elf_symbol_table elf_symbol_table(const struct elf *elf);

static inline const char *elf_symbol_name(const struct elf_symbol_table *table, const Elf64_Sym *entry)
{
    return entry->st_name < table->names_size ? table->names + entry->st_name : "";
}

/* The GNU build ID in hexadecimal, or "" if the file has none. */
void elf_build_id(const struct elf *elf, char text[BUILD_ID_TEXT_SIZE]);

/* The same, but for a file with no build ID, a checksum of its code. */
void elf_identify(const struct elf *elf, char text[BUILD_ID_TEXT_SIZE]);
