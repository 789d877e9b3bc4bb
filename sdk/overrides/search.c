/* Finding bytes in strings and memory. */
#include <limits.h>
#include <stdbool.h>
#include <string.h>

#include "sdk/overrides/vector.h"

enum goal {
    FIND_END,
    FIND_BYTE,
    FIND_BYTE_OR_END,
};

/* A byte of the result is 0 where the search ends. */
ALWAYS_INLINE __m128i test(__m128i vector, enum goal goal, __m128i wanted)
{
    if (goal == FIND_END)
        return vector;
    return goal == FIND_BYTE ? _mm_xor_si128(vector, wanted)
                             : _mm_min_epu8(_mm_xor_si128(vector, wanted), vector);
}

ALWAYS_INLINE __m128i test_aligned(size_t at, const char *bytes, enum goal goal, __m128i wanted)
{
    return test(_mm_load_si128((const __m128i *)(bytes + at)), goal, wanted);
}

/* The offset of the goal, or `limit`. */
ALWAYS_INLINE size_t find(const char *bytes, size_t limit, enum goal goal, int byte)
{
    if (!limit)
        return 0;
    const __m128i wanted = _mm_set1_epi8((char)byte);
    const size_t skew = (uintptr_t)bytes % VECTOR_BYTES;
    uint64_t found = (uintptr_t)bytes % PAGE_BYTES <= PAGE_BYTES - VECTOR_BYTES
                         ? vector_zeros(test(vector_load(bytes), goal, wanted))
                         : vector_zeros(test_aligned(0, bytes - skew, goal, wanted)) >> skew;
    if (found)
        return first_found(0, found, limit);

    size_t at = VECTOR_BYTES - skew;
    for (; at < limit && (uintptr_t)(bytes + at) % LINE_BYTES; at += VECTOR_BYTES)
        if ((found = vector_zeros(test_aligned(at, bytes, goal, wanted))))
            return first_found(at, found, limit);
    for (; at < limit; at += LINE_BYTES)
        if ((found = line_zeros(LINE_OF(test_aligned, at, bytes, goal, wanted))))
            return first_found(at, found, limit);
    return limit;
}

OVERRIDE size_t strlen(const char *string)
{
    return find(string, SIZE_MAX, FIND_END, 0);
}

OVERRIDE size_t strnlen(const char *string, size_t limit)
{
    return find(string, limit, FIND_END, 0);
}

OVERRIDE void *memchr(const void *bytes, int byte, size_t size)
{
    const size_t at = find(bytes, size, FIND_BYTE, byte);
    return at < size ? (char *)bytes + at : NULL;
}

OVERRIDE char *strchrnul(const char *string, int byte)
{
    return (char *)string + find(string, SIZE_MAX, FIND_BYTE_OR_END, byte);
}

OVERRIDE char *strchr(const char *string, int byte)
{
    string += find(string, SIZE_MAX, FIND_BYTE_OR_END, byte);
    return *string == (char)byte ? (char *)string : NULL;
}

ALWAYS_INLINE __m128i differences(size_t at, const char *bytes, __m128i wanted)
{
    return _mm_xor_si128(vector_load(bytes + at), wanted);
}

ALWAYS_INLINE char *last_found(const char *bytes, uint64_t found)
{
    return (char *)bytes + 63 - __builtin_clzll(found);
}

OVERRIDE void *memrchr(const void *memory, int byte, size_t size)
{
    const char *bytes = memory;
    const __m128i wanted = _mm_set1_epi8((char)byte);
    uint64_t found;
    for (; size >= LINE_BYTES; size -= LINE_BYTES)
        if ((found = line_zeros(LINE_OF(differences, size - LINE_BYTES, bytes, wanted))))
            return last_found(bytes + size - LINE_BYTES, found);
    for (; size >= VECTOR_BYTES; size -= VECTOR_BYTES)
        if ((found = vector_zeros(differences(size - VECTOR_BYTES, bytes, wanted))))
            return last_found(bytes + size - VECTOR_BYTES, found);
    while (size--)
        if (bytes[size] == (char)byte)
            return (char *)bytes + size;
    return NULL;
}

OVERRIDE char *strrchr(const char *string, int byte)
{
    return memrchr(string, byte, strlen(string) + 1);
}

/* newlib's memmem is quick, but needs a size. Windows that double find an early match without reading it all.
 */
OVERRIDE char *strstr(const char *string, const char *part)
{
    if (!*part)
        return (char *)string;
    string = strchr(string, *part);
    if (!string)
        return NULL;
    const size_t length = strlen(part);
    if (strncmp(string, part, length) == 0)
        return (char *)string;
    for (size_t window = 2 * length + 1024;; window *= 2) {
        const size_t size = strnlen(string, window);
        char *found = memmem(string, size, part, length);
        if (found || size < window)
            return found;
        string += size - length + 1;
    }
}

/* How many bytes at the start of `string` are in `set`, or with `inside` false, are not. */
ALWAYS_INLINE size_t span(const char *string, const char *set, bool inside)
{
    bool listed[UCHAR_MAX + 1];
#pragma GCC unroll 16
    for (size_t at = 0; at < sizeof listed; at += VECTOR_BYTES)
        vector_store((char *)listed + at, _mm_setzero_si128());
    listed[0] = !inside;
    for (; *set; set++)
        listed[(uint8_t)*set] = true;

    for (size_t at = 0;; at += 8) {
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; i++)
            if (listed[(uint8_t)string[at + i]] != inside)
                return at + i;
    }
}

OVERRIDE size_t strspn(const char *string, const char *set)
{
    return span(string, set, true);
}

OVERRIDE size_t strcspn(const char *string, const char *set)
{
    return set[0] && set[1] ? span(string, set, false) : find(string, SIZE_MAX, FIND_BYTE_OR_END, set[0]);
}

OVERRIDE char *strpbrk(const char *string, const char *set)
{
    string += strcspn(string, set);
    return *string ? (char *)string : NULL;
}

OVERRIDE char *strtok_r(char *string, const char *separators, char **rest)
{
    string = string ? string : *rest;
    if (!string)
        return NULL;
    string += strspn(string, separators);
    char *end = string + strcspn(string, separators);
    *rest = *end ? end + 1 : end;
    if (*end)
        *end = '\0';
    return *string ? string : NULL;
}

OVERRIDE char *strtok(char *string, const char *separators)
{
    static char *rest;
    return strtok_r(string, separators, &rest);
}
