/*
 * Reed-Solomon across lines, as a Cauchy matrix over GF(256): from any `count` of a group's lines and its
 * parity rows, the rest can be worked out.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define PARITY_GROUP 64U /* lines */
#define PARITY_ROWS  6U

static inline uint8_t field_multiply(uint8_t a, uint8_t b)
{
    unsigned product = 0;
    for (unsigned shifted = a; b; b >>= 1, shifted = shifted << 1 ^ (shifted & 0x80 ? 0x11D : 0))
        product ^= b & 1 ? shifted : 0;
    return (uint8_t)product;
}

uint8_t field_inverse(uint8_t value);

/* What line `position` of a group is multiplied by in parity row `row`. */
static inline uint8_t parity_factor(unsigned row, unsigned position)
{
    return field_inverse((uint8_t)((PARITY_GROUP + row) ^ position));
}

/* sum += factor * bytes. In this field that is also how to subtract. */
void field_add_multiple(uint8_t *sum, const uint8_t *bytes, size_t size, uint8_t factor);
