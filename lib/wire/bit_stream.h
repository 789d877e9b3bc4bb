/*
 * Numbers packed into bits, lowest bit first. As in XDR, one function serves both directions: on a stream that
 * is being written it writes `value` and returns it, and on one that is being read it ignores `value` and
 * returns what it read. So a layout is written down once.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bit_stream {
    uint8_t *out; /* zeroed, with room for all that is written and 8 bytes more. NULL when reading */
    const uint8_t *in;
    size_t in_size;  /* in bytes. Bits past it read as 0 */
    size_t position; /* in bits */
};

static inline bool stream_overran(const struct bit_stream *stream)
{
    return stream->position > 8 * stream->in_size;
}

/* The low `count` bits of `value`. */
uint64_t stream_bits(struct bit_stream *stream, uint64_t value, unsigned count);

/* `value` ones, and then a zero unless it has reached `limit`, which is at most 32. */
unsigned stream_unary(struct bit_stream *stream, unsigned value, unsigned limit);

/* Any number. One below 2^order takes order + 1 bits, and each doubling about two more, up to 81. */
uint64_t stream_number(struct bit_stream *stream, uint64_t value, unsigned order);

/* The mean length of a field's recent values, in sixteenths of a bit. */
typedef uint16_t mean_length;
#define MEAN_LENGTH(bits) (16 * (bits))

/* A number whose order follows `mean`, which it updates. */
uint64_t stream_adaptive(struct bit_stream *stream, uint64_t value, mean_length *mean);

/* The same for a number that is expected to be close to `expected`, on either side. */
uint64_t stream_near(struct bit_stream *stream, uint64_t value, uint64_t expected, mean_length *mean);
