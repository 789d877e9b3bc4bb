#include "lib/wire/parity.h"

/* The 254th power, as every element's 255th is 1. */
uint8_t field_inverse(uint8_t value)
{
    uint8_t inverse = 1;
    for (unsigned bit = 1; bit < 8; bit++) {
        value = field_multiply(value, value);
        inverse = field_multiply(inverse, value);
    }
    return inverse;
}

void field_add_multiple(uint8_t *sum, const uint8_t *bytes, size_t size, uint8_t factor)
{
    uint8_t low[16], high[16];
    for (uint8_t nibble = 0; nibble < 16; nibble++) {
        low[nibble] = field_multiply(factor, nibble);
        high[nibble] = field_multiply(factor, (uint8_t)(nibble << 4));
    }
    for (size_t i = 0; i < size; i++)
        sum[i] ^= low[bytes[i] & 0xF] ^ high[bytes[i] >> 4];
}
