/*
 * Copying and filling, for our images too. newlib's memcpy and memset bypass the cache from 256 bytes up,
 * which evicts what a benchmark meant to warm. These do not use REP either, as it would hide the work from
 * the count of instructions, and the emulator runs it a byte at a time.
 */
#include <string.h>

#include "sdk/overrides/vector.h"

/* Copies from one to two times the size of `type`, as two pieces that may overlap. It loads before it stores.
 */
#define MOVE_ENDS(to, from, size, type)                                                                      \
    do {                                                                                                     \
        type head, tail;                                                                                     \
        __builtin_memcpy(&head, (from), sizeof head);                                                        \
        __builtin_memcpy(&tail, (from) + (size) - sizeof tail, sizeof tail);                                 \
        __builtin_memcpy((to), &head, sizeof head);                                                          \
        __builtin_memcpy((to) + (size) - sizeof tail, &tail, sizeof tail);                                   \
    } while (0)

ALWAYS_INLINE void move_under_vector(char *to, const char *from, size_t size)
{
    if (size >= 8)
        MOVE_ENDS(to, from, size, uint64_t);
    else if (size >= 4)
        MOVE_ENDS(to, from, size, uint32_t);
    else if (size >= 2)
        MOVE_ENDS(to, from, size, uint16_t);
    else if (size)
        *to = *from;
}

ALWAYS_INLINE __m128i load_at(size_t at, const char *bytes)
{
    return vector_load(bytes + at);
}

ALWAYS_INLINE struct line line_load(const char *bytes)
{
    return LINE_OF(load_at, 0, bytes);
}

ALWAYS_INLINE void line_store(char *bytes, struct line line)
{
    vector_store(bytes, line.parts[0]);
    vector_store(bytes + 16, line.parts[1]);
    vector_store(bytes + 32, line.parts[2]);
    vector_store(bytes + 48, line.parts[3]);
}

/* The loops store whole cache lines. The two ends are loaded first and stored last, in case of an overlap. */
ALWAYS_INLINE void move_lines(char *to, const char *from, size_t size)
{
    const size_t last = size - LINE_BYTES;
    const struct line head = line_load(from), tail = line_load(from + last);
    if (last > LINE_BYTES && (uintptr_t)to - (uintptr_t)from >= size) {
        for (size_t at = LINE_BYTES - (uintptr_t)to % LINE_BYTES; at < last; at += LINE_BYTES)
            line_store(to + at, line_load(from + at));
    } else if (last > LINE_BYTES) {
        for (ptrdiff_t at = (ptrdiff_t)(last - (uintptr_t)(to + last) % LINE_BYTES); at > 0; at -= LINE_BYTES)
            line_store(to + at, line_load(from + at));
    }
    line_store(to, head);
    line_store(to + last, tail);
}

ALWAYS_INLINE void move(char *to, const char *from, size_t size)
{
    if (size < VECTOR_BYTES) {
        move_under_vector(to, from, size);
    } else if (size <= 32) {
        MOVE_ENDS(to, from, size, __m128i);
    } else if (size <= LINE_BYTES) {
        const __m128i first = vector_load(from), second = vector_load(from + 16);
        MOVE_ENDS(to + size - 32, from + size - 32, 32, __m128i);
        vector_store(to, first);
        vector_store(to + 16, second);
    } else {
        move_lines(to, from, size);
    }
}

/* Each has its own copy of the code, so that a profile names the one that was called. */
OVERRIDE void *memcpy(void *to, const void *from, size_t size)
{
    move(to, from, size);
    return to;
}

OVERRIDE void *memmove(void *to, const void *from, size_t size)
{
    move(to, from, size);
    return to;
}

OVERRIDE void *mempcpy(void *to, const void *from, size_t size)
{
    return (char *)memcpy(to, from, size) + size;
}

ALWAYS_INLINE void fill_under_vector(char *to, uint64_t word, size_t size)
{
    if (size >= 8) {
        __builtin_memcpy(to, &word, 8);
        __builtin_memcpy(to + size - 8, &word, 8);
    } else if (size >= 4) {
        __builtin_memcpy(to, &word, 4);
        __builtin_memcpy(to + size - 4, &word, 4);
    } else if (size) {
        to[0] = to[size / 2] = to[size - 1] = (char)word;
    }
}

OVERRIDE void *memset(void *memory, int value, size_t size)
{
    char *to = memory;
    const __m128i vector = _mm_set1_epi8((char)value);
    if (size < VECTOR_BYTES) {
        fill_under_vector(to, (uint64_t)_mm_cvtsi128_si64(vector), size);
    } else if (size <= LINE_BYTES) {
        const size_t second = size > 32 ? VECTOR_BYTES : 0;
        vector_store(to, vector);
        vector_store(to + second, vector);
        vector_store(to + size - VECTOR_BYTES - second, vector);
        vector_store(to + size - VECTOR_BYTES, vector);
    } else {
        const struct line line = {{vector, vector, vector, vector}};
        char *last = to + size - LINE_BYTES;
        line_store(to, line);
        for (to += LINE_BYTES - (uintptr_t)to % LINE_BYTES; to < last; to += LINE_BYTES)
            line_store(to, line);
        line_store(last, line);
    }
    return memory;
}
