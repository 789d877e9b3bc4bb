#include "pmu/show/print.h"

#include <stdbool.h>

#include "lib/base/bits.h"

#define UTF8_CONTINUATION_MASK 0xC0
#define UTF8_CONTINUATION      0x80

void print_plain(FILE *out, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if ((text[i] & UTF8_CONTINUATION_MASK) != UTF8_CONTINUATION)
            fputc(text[i] >= ' ' && text[i] <= '~' ? text[i] : '?', out);
}

void print_ranges(FILE *out, uint64_t set)
{
    for_each_bit (bit, set) {
        bool starts = !(set << 1 & BIT64(bit)), ends = !(set >> 1 & BIT64(bit));
        if (starts)
            fprintf(out, "%s%u", set & low_bits((unsigned)bit) ? "," : "", (unsigned)bit);
        else if (ends)
            fprintf(out, "-%u", (unsigned)bit);
    }
}
