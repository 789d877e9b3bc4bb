/* Small PE and TE images, made by hand. A section has the same offset in the file as in memory. */
#pragma once

#include "tests/unit/support/unit.h"

enum {
    IMAGE_COFF = 0x40,
    IMAGE_OPTIONAL = IMAGE_COFF + 24,
    IMAGE_EXCEPTIONS = IMAGE_OPTIONAL + 136, /* the data directories' entries */
    IMAGE_DEBUG = IMAGE_OPTIONAL + 160,
    IMAGE_SECTIONS = IMAGE_OPTIONAL + 240,
    IMAGE_CODE = 0x200,
    IMAGE_DATA = 0x400,
    IMAGE_BYTES = 0x600,
    TE_STRIPPED = IMAGE_SECTIONS - 40,
};

void put(uint8_t *bytes, size_t offset, uint64_t value, unsigned size);

#define PUT_BYTES(bytes, offset, text) memcpy((bytes) + (offset), text, sizeof(text) - 1)

/* Its code is all int3, and its data zeros. */
void make_pe(uint8_t image[IMAGE_BYTES]);

/* In place, as edk2's GenFw does it. The result starts TE_STRIPPED bytes in. */
uint8_t *convert_to_te(uint8_t image[IMAGE_BYTES]);

/* Writes a direct call at `site`. */
void put_call(uint8_t *image, uint32_t site, uint32_t target);
