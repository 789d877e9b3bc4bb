/* Reading packed bytes with no way to run off their end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A read that does not fit gives 0 or NULL, empties the rest and sets `overrun`. */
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

/* Little-endian. */
static inline uint64_t bytes_fixed(struct bytes *bytes, unsigned size)
{
    const uint8_t *taken = bytes_take(bytes, size);
    uint64_t value = 0;
    for (unsigned i = 0; taken && i < size; i++)
        value |= (uint64_t)taken[i] << 8 * i;
    return value;
}

/* Unsigned LEB128. */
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

/* `size` bytes from `offset` on. */
static inline struct bytes bytes_part(struct bytes bytes, uint64_t offset, uint64_t size)
{
    bytes_take(&bytes, offset);
    const uint8_t *start = bytes_take(&bytes, size);
    return bytes.overrun ? bytes : bytes_over(start, size);
}

static inline uint64_t bytes_field(struct bytes bytes, uint64_t offset, unsigned size)
{
    bytes_take(&bytes, offset);
    return bytes_fixed(&bytes, size);
}
