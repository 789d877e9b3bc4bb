/* Sixteen bytes at a time, in SSE2, which every x86-64 processor has. */
#pragma once

#include <emmintrin.h>
#include <stdint.h>

#include "sdk/overrides/override.h"

/* The main loops take a cache line at a time. */
#define VECTOR_BYTES 16U
#define LINE_BYTES   64U

/* A load may go past the end of a string, but not into the next page, which may be missing. */
#define PAGE_BYTES 4096U

struct line {
    __m128i parts[LINE_BYTES / VECTOR_BYTES];
};

/* The line of function(offset, ...) for each of its offsets from `at`. */
#define LINE_OF(function, at, ...)                                                                           \
    (struct line)                                                                                            \
    {                                                                                                        \
        {                                                                                                    \
            function((at), __VA_ARGS__), function((at) + 16, __VA_ARGS__), function((at) + 32, __VA_ARGS__), \
                function((at) + 48, __VA_ARGS__)                                                             \
        }                                                                                                    \
    }

ALWAYS_INLINE __m128i vector_load(const char *bytes)
{
    return _mm_loadu_si128((const __m128i_u *)bytes);
}

ALWAYS_INLINE void vector_store(char *bytes, __m128i vector)
{
    _mm_storeu_si128((__m128i_u *)bytes, vector);
}

/* A bit for each byte that is 0. */
ALWAYS_INLINE uint64_t vector_zeros(__m128i vector)
{
    return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(vector, _mm_setzero_si128()));
}

ALWAYS_INLINE uint64_t line_zeros(struct line line)
{
    const __m128i *parts = line.parts;
    if (!vector_zeros(_mm_min_epu8(_mm_min_epu8(parts[0], parts[1]), _mm_min_epu8(parts[2], parts[3]))))
        return 0;
    return vector_zeros(parts[0]) | vector_zeros(parts[1]) << 16 | vector_zeros(parts[2]) << 32 |
           vector_zeros(parts[3]) << 48;
}

/* `at` plus the number of the lowest bit in `found`, but at most `limit`. */
ALWAYS_INLINE size_t first_found(size_t at, uint64_t found, size_t limit)
{
    at += (unsigned)__builtin_ctzll(found);
    return at < limit ? at : limit;
}
