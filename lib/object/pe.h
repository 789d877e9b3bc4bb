/* Reads PE32, PE32+ and TE images, as files or as loaded. Every offset is checked. */
#pragma once

#include "lib/base/bytes.h"
#include "lib/base/text.h"
#include "lib/object/elf.h"
#include "lib/object/symbols.h"

#define PE_MACHINE_X64  0x8664U
#define PE_MACHINE_I386 0x14CU
#define PE_APPLICATION  10U /* a subsystem */
#define PE_GUID_BYTES   16U

enum pe_layout {
    PE_FILE,
    PE_LOADED,
};

/* Addresses are relative to the image's base. */
struct pe_range {
    uint32_t address, size;
};

struct pe {
    const uint8_t *bytes;
    size_t size;
    enum pe_layout layout;
    uint32_t stripped; /* the header bytes that TE removed: `bytes` starts this far past the base */

    uint16_t machine, subsystem;
    uint64_t preferred_base; /* where a disassembler puts it; 0 for TE */
    uint32_t entry, image_size, timestamp;
    struct pe_range code; /* the largest executable section */
    struct pe_range debug, exceptions;
    struct bytes sections;
    uint32_t symbol_offset, symbol_count;
};

static inline bool pe_has_magic(const uint8_t *bytes)
{
    return (bytes[0] == 'M' || bytes[0] == 'V') && bytes[1] == 'Z';
}

/* A file must be complete. For a loaded image, the headers are enough. `error` may be NULL. */
bool pe_parse(struct pe *pe, const void *bytes, size_t size, enum pe_layout layout, struct text *error);

/* Empty, with `overrun` set, unless all of the range is there. */
struct bytes pe_at(const struct pe *pe, struct pe_range range);

/* Whether the headers describe the same image, whatever address each is loaded at. */
bool pe_same_layout(const struct pe *a, const struct pe *b);

/* From the CodeView entry. Both are empty where the image does not say. */
struct pe_identity {
    char name[64];                     /* the debug file's name, without folders or extension */
    char build_id[BUILD_ID_TEXT_SIZE]; /* the PDB's GUID */
};

struct pe_identity pe_identify(const struct pe *pe);

/* In hexadecimal; empty if it is all zeros. */
void pe_format_guid(const uint8_t guid[PE_GUID_BYTES], char text[BUILD_ID_TEXT_SIZE]);

/*
 * The COFF symbols in the code, unsorted and without sizes. A loaded image has none. The array and the names
 * are from malloc.
 */
struct symbols pe_symbols(const struct pe *pe);
