/* Comparing strings and memory. */
#include <string.h>
#include <strings.h>

#include "sdk/overrides/vector.h"

enum comparison {
    COMPARE_MEMORY,
    COMPARE_STRINGS,
    COMPARE_IGNORING_CASE,
};

/* The addition moves 'A' to the lowest signed byte, so that one comparison finds the capitals. */
ALWAYS_INLINE __m128i to_lower(__m128i vector)
{
    const __m128i moved = _mm_add_epi8(vector, _mm_set1_epi8(INT8_MAX + 1 - 'A'));
    const __m128i others = _mm_cmpgt_epi8(moved, _mm_set1_epi8(INT8_MIN + 'Z' - 'A'));
    return _mm_or_si128(vector, _mm_andnot_si128(others, _mm_set1_epi8('a' - 'A')));
}

/* A byte of the result is 0 where the comparison ends. */
ALWAYS_INLINE __m128i test(__m128i left, __m128i right, enum comparison kind)
{
    if (kind == COMPARE_IGNORING_CASE) {
        left = to_lower(left);
        right = to_lower(right);
    }
    const __m128i equal = _mm_cmpeq_epi8(left, right);
    return kind == COMPARE_MEMORY ? equal : _mm_min_epu8(equal, left);
}

ALWAYS_INLINE __m128i test_at(size_t at, const char *left, const char *right, enum comparison kind)
{
    return test(vector_load(left + at), vector_load(right + at), kind);
}

/* The bytes until one of the two leaves its page. Reading that far cannot fault. */
ALWAYS_INLINE size_t room(const char *left, const char *right)
{
    const size_t one = (uintptr_t)left % PAGE_BYTES, other = (uintptr_t)right % PAGE_BYTES;
    return PAGE_BYTES - (one > other ? one : other);
}

/* The offset at which the comparison ends, or `limit`. */
ALWAYS_INLINE size_t find_end(const char *left, const char *right, size_t limit, enum comparison kind)
{
    for (size_t at = 0; at < limit;) {
        const size_t page_end = at + room(left + at, right + at);
        uint64_t found;
        if (page_end < VECTOR_BYTES) {
            if (vector_zeros(test(_mm_cvtsi32_si128(left[at]), _mm_cvtsi32_si128(right[at]), kind)) & 1)
                return at;
            at++;
            continue;
        }
        /* Near the end of a page, go back over bytes that are known to be equal. */
        if (at > page_end - VECTOR_BYTES)
            at = page_end - VECTOR_BYTES;
        /* Most comparisons end in their first vector. */
        if ((found = vector_zeros(test_at(at, left, right, kind))))
            return first_found(at, found, limit);
        for (at += VECTOR_BYTES; at < limit && at + LINE_BYTES <= page_end; at += LINE_BYTES)
            if ((found = line_zeros(LINE_OF(test_at, at, left, right, kind))))
                return first_found(at, found, limit);
    }
    return limit;
}

ALWAYS_INLINE int value(char byte, enum comparison kind)
{
    return kind == COMPARE_IGNORING_CASE && byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : (uint8_t)byte;
}

ALWAYS_INLINE int compare(const char *left, const char *right, size_t limit, enum comparison kind)
{
    const size_t at = find_end(left, right, limit, kind);
    return at < limit ? value(left[at], kind) - value(right[at], kind) : 0;
}

OVERRIDE int memcmp(const void *left, const void *right, size_t size)
{
    return compare(left, right, size, COMPARE_MEMORY);
}

OVERRIDE int strcmp(const char *left, const char *right)
{
    return compare(left, right, SIZE_MAX, COMPARE_STRINGS);
}

OVERRIDE int strncmp(const char *left, const char *right, size_t limit)
{
    return compare(left, right, limit, COMPARE_STRINGS);
}

OVERRIDE int strcasecmp(const char *left, const char *right)
{
    return compare(left, right, SIZE_MAX, COMPARE_IGNORING_CASE);
}

OVERRIDE int strncasecmp(const char *left, const char *right, size_t limit)
{
    return compare(left, right, limit, COMPARE_IGNORING_CASE);
}
