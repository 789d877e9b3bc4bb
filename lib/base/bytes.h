/* Bounds-checked reading of packed bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A read past the end returns 0 or NULL, consumes all that is left, and sets `overrun`. */
struct bytes {
    const uint8_t *next, *end;
    bool overrun;
};

static inline size_t bytes_left(const struct bytes *bytes)
{
    return (size_t)(bytes->end - bytes->next);
}

static inline const uint8_t *bytes_take(struct bytes *bytes, uint64_t size)
{
    const uint8_t *taken = size <= bytes_left(bytes) ? bytes->next : NULL;
    bytes->next = taken ? taken + size : bytes->end;
    bytes->overrun |= !taken;
    return taken;
}

/* Reads a little-endian integer of `size` bytes. */
static inline uint64_t bytes_fixed(struct bytes *bytes, unsigned size)
{
    const uint8_t *taken = bytes_take(bytes, size);
    uint64_t value = 0;
    for (unsigned i = 0; taken && i < size; i++)
        value |= (uint64_t)taken[i] << 8 * i;
    return value;
}

/* Reads an unsigned LEB128 number. */
static inline uint64_t bytes_number(struct bytes *bytes)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && bytes_left(bytes); shift += 7) {
        uint8_t byte = *bytes->next++;
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (!(byte & 0x80))
            return value;
    }
    bytes_take(bytes, UINT64_MAX);
    return 0;
}

static inline struct bytes bytes_over(const void *start, size_t size)
{
    return (struct bytes){start, size ? (const uint8_t *)start + size : start, false};
}

/* The `size` bytes at `offset`. Empty, with `overrun` set, unless all of them are there. */
static inline struct bytes bytes_part(struct bytes bytes, uint64_t offset, uint64_t size)
{
    bytes_take(&bytes, offset);
    const uint8_t *start = bytes_take(&bytes, size);
    return bytes.overrun ? bytes : bytes_over(start, size);
}

/* The little-endian integer at `offset`, or 0 if that is out of bounds. */
static inline uint64_t bytes_field(struct bytes bytes, uint64_t offset, unsigned size)
{
    bytes_take(&bytes, offset);
    return bytes_fixed(&bytes, size);
}
