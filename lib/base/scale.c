#include "lib/base/scale.h"

/* Divides by hand, as a 128-bit division would need libgcc. */
uint64_t scale(uint64_t value, uint64_t numerator, uint64_t denominator)
{
    unsigned __int128 product = (unsigned __int128)value * numerator;
    if (product >> 64 >= denominator)
        return UINT64_MAX;
    if (product >> 64 == 0)
        return (uint64_t)product / denominator;

    uint64_t quotient = 0;
    unsigned __int128 step = (unsigned __int128)denominator << 63;
    for (unsigned bit = 0; bit < 64; bit++, step >>= 1) {
        quotient <<= 1;
        if (product >= step) {
            product -= step;
            quotient |= 1;
        }
    }
    return quotient;
}
