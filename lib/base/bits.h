/* Bits, bit sets and small arithmetic. */
#pragma once

#include <stdint.h>

#define BIT64(n)      (UINT64_C(1) << (n))
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* Loops over the index of each set bit, lowest first. The outer loop only holds a copy of the set. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `index` is declared here */
#define for_each_bit(index, set)                                                                             \
    for (uint64_t index##_left = (set), index##_once = 1; index##_once; index##_once = 0)                    \
        for (unsigned index; index##_left && (index = (unsigned)__builtin_ctzll(index##_left), 1);           \
             index##_left &= index##_left - 1)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline uint64_t low_bits(unsigned count)
{
    return count >= 64 ? UINT64_MAX : BIT64(count) - 1;
}

/* Bits [high:low], as the manuals write a field. */
static inline uint32_t bit_field(uint64_t value, unsigned high, unsigned low)
{
    return (uint32_t)((value >> low) & low_bits(high - low + 1));
}

/* Not the builtin, which would make libbareperf.a depend on libgcc. */
static inline unsigned bit_count(uint64_t set)
{
    unsigned count = 0;
    for (; set; set &= set - 1)
        count++;
    return count;
}

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* `unit` is a power of two. */
static inline uint64_t align_down(uint64_t value, uint64_t unit)
{
    return value & ~(unit - 1);
}

static inline uint64_t align_up(uint64_t value, uint64_t unit)
{
    return align_down(value + unit - 1, unit);
}
