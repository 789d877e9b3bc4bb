#include "lib/wire/bit_stream.h"

#include "lib/base/bits.h"
#include "lib/wire/format.h"

#define WINDOW_BITS 56U /* of the 8 bytes at any position, at least these many come after it */
#define LONG_PREFIX 12U /* a number that would need this many ones states its length instead */
#define LENGTH_BITS 6U
#define MAX_ORDER   40U

static unsigned bit_length(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/* The next WINDOW_BITS or more. */
static uint64_t peek(const struct bit_stream *stream)
{
    const size_t first = stream->position / 8;
    uint64_t window = 0;
    if (first + sizeof window <= stream->in_size)
        __builtin_memcpy(&window, stream->in + first, sizeof window);
    else
        for (size_t i = first; i < stream->in_size; i++)
            window |= (uint64_t)stream->in[i] << 8 * (i - first);
    return window >> stream->position % 8;
}

static inline uint64_t short_bits(struct bit_stream *stream, uint64_t value, unsigned count)
{
    value = (stream->out ? value : peek(stream)) & (BIT64(count) - 1);
    if (stream->out) {
        uint8_t *first = stream->out + stream->position / 8;
        const uint64_t window = *first | value << stream->position % 8;
        __builtin_memcpy(first, &window, sizeof window);
    }
    stream->position += count;
    return value;
}

uint64_t stream_bits(struct bit_stream *stream, uint64_t value, unsigned count)
{
    if (count <= WINDOW_BITS)
        return short_bits(stream, value, count);
    const uint64_t low = short_bits(stream, value, WINDOW_BITS);
    return low | short_bits(stream, value >> WINDOW_BITS, count - WINDOW_BITS) << WINDOW_BITS;
}

unsigned stream_unary(struct bit_stream *stream, unsigned value, unsigned limit)
{
    if (stream->out) {
        short_bits(stream, BIT64(value) - 1, value + (value < limit));
        return value;
    }
    value = (unsigned)__builtin_ctzll(~peek(stream) | BIT64(limit));
    stream->position += value + (value < limit);
    return value;
}

/* A number's highest bit follows from its length, so it is left out. */
uint64_t stream_number(struct bit_stream *stream, uint64_t value, unsigned order)
{
    const unsigned prefix =
        stream_unary(stream, (unsigned)min_u64(bit_length(value >> order), LONG_PREFIX), LONG_PREFIX);
    if (prefix == LONG_PREFIX) {
        const unsigned count = (unsigned)stream_bits(stream, bit_length(value) - 1, LENGTH_BITS);
        return BIT64(count) | stream_bits(stream, value, count);
    }
    const unsigned count = order + prefix - (prefix != 0);
    return (uint64_t)(prefix != 0) << count | short_bits(stream, value, count);
}

uint64_t stream_adaptive(struct bit_stream *stream, uint64_t value, mean_length *mean)
{
    value = stream_number(stream, value, (unsigned)min_u64((*mean + 3U) / MEAN_LENGTH(1), MAX_ORDER));
    *mean = (mean_length)((3U * *mean + MEAN_LENGTH(bit_length(value))) / 4);
    return value;
}

uint64_t stream_near(struct bit_stream *stream, uint64_t value, uint64_t expected, mean_length *mean)
{
    return expected + unzigzag(stream_adaptive(stream, zigzag(value - expected), mean));
}
