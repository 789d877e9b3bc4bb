/* Reads a 64-bit ELF file in memory. Every offset is checked against the file's size. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BUILD_ID_TEXT_SIZE 65U

/* Deprecated, down to struct elf: use the definitions of <elf.h>. */
enum {
    ELF_POSITION_INDEPENDENT = 3,
    SEGMENT_LOAD = 1,
    SEGMENT_TLS = 7,
    SEGMENT_EH_FRAME = 0x6474E550,
    SEGMENT_EXECUTABLE = 1, /* a flag */
    SECTION_SYMBOLS = 2,
    SECTION_RELOCATIONS = 4,
    SECTION_NOTE = 7,
    SECTION_LOADED = 2,     /* a flag */
    SECTION_EXECUTABLE = 4, /* a flag */
    RELOCATION_NONE = 0,
    RELOCATION_RELATIVE = 8,
};

struct elf_header {
    uint8_t identity[16];
    uint16_t type, machine;
    uint32_t version;
    uint64_t entry, segments, sections;
    uint32_t flags;
    uint16_t size, segment_size, segment_count, section_size, section_count, names_section;
};

struct elf_segment {
    uint32_t type, flags;
    uint64_t offset, address, physical_address, file_size, memory_size, alignment;
};

struct elf_section {
    uint32_t name, type;
    uint64_t flags, address, offset, size;
    uint32_t link, info;
    uint64_t alignment, entry_size;
};

struct elf_symbol {
    uint32_t name;
    uint8_t info, other;
    uint16_t section;
    uint64_t address, size;
};

struct elf_relocation {
    uint64_t address, info, addend;
};

struct elf {
    const uint8_t *bytes;
    size_t size;
    union {
        const Elf64_Ehdr *ehdr;
        const struct elf_header *header;
    };
    union {
        const Elf64_Phdr *phdrs;
        const struct elf_segment *segments;
    };
    union {
        const Elf64_Shdr *shdrs;
        const struct elf_section *sections;
    };
};

/* `bytes` must be 8-byte aligned. Returns false unless it is a complete 64-bit ELF file. */
bool elf_open(struct elf *elf, const void *bytes, size_t size);

/* NULL unless the range lies in the file and starts at a multiple of `alignment`. */
const void *elf_range(const struct elf *elf, uint64_t offset, uint64_t size, size_t alignment);

/* The first program header of that type, or NULL. */
const Elf64_Phdr *elf_find_phdr(const struct elf *elf, uint32_t type);
#define elf_find_segment(elf, type) ((const struct elf_segment *)elf_find_phdr(elf, type)) /* deprecated */

/* The GNU build ID in hexadecimal, or "" if the file has none. */
void elf_build_id(const struct elf *elf, char text[BUILD_ID_TEXT_SIZE]);
