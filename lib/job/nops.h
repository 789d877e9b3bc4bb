#pragma once

#include <stdint.h>

#include "lib/base/assert.h"

#define LONGEST_NOP 15U

/* Intel SDM vol. 2B, NOP: the recommended forms up to 9 bytes, and then more prefixes. */
static inline void write_nop(uint8_t *out, unsigned size)
{
    static const uint8_t forms[][9] = {
        {0x90},
        {0x66, 0x90},
        {0x0F, 0x1F, 0x00},
        {0x0F, 0x1F, 0x40},
        {0x0F, 0x1F, 0x44},
        {0x66, 0x0F, 0x1F, 0x44},
        {0x0F, 0x1F, 0x80},
        {0x0F, 0x1F, 0x84},
        {0x66, 0x0F, 0x1F, 0x84},
        {0x2E, 0x0F, 0x1F, 0x84},
    };
    ASSERT(size >= 1 && size <= LONGEST_NOP);
    unsigned prefixes = size > 9 ? size - 9 : 0;
    for (unsigned i = 0; i < size; i++)
        out[i] = i < prefixes ? 0x66 : forms[prefixes ? 9 : size - 1][i - prefixes];
}
