/*
 * Samples, packed end to end. The NMI is the only writer and the reader waits until the session is stopped,
 * so there is no lock. A full ring is thinned rather than wrapped, to keep the whole run and not just its
 * end.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "include/bareperf.h"

#define SAMPLE_EVENT_SHIFT  16U
#define SAMPLE_WEIGHT_SHIFT 24U

/* The words at RSP and RSP + 8, which hold the return address where a function has made no frame. */
#define STACK_TOP_WORDS 2U

struct sample {
    uint64_t header; /* weight, event, and how many words `stack` has */
    uint64_t tsc;
    uint64_t ip;
    uint64_t stack[]; /* nothing, or the stack's top words and then return addresses, innermost first */
};

#define SAMPLE_MAX_WEIGHT (UINT64_MAX >> SAMPLE_WEIGHT_SHIFT)
#define SAMPLE_MAX_BYTES  (sizeof(struct sample) + (STACK_TOP_WORDS + BP_MAX_DEPTH) * sizeof(uint64_t))

struct ring {
    struct sample *head; /* where the next one goes */
    struct sample *first;
    size_t size;
};

static inline uint64_t sample_header(uint64_t weight, unsigned event)
{
    return weight << SAMPLE_WEIGHT_SHIFT | (uint64_t)event << SAMPLE_EVENT_SHIFT;
}

static inline uint64_t sample_weight(const struct sample *sample)
{
    return sample->header >> SAMPLE_WEIGHT_SHIFT;
}

static inline unsigned sample_event(const struct sample *sample)
{
    return (uint8_t)(sample->header >> SAMPLE_EVENT_SHIFT);
}

static inline unsigned sample_words(const struct sample *sample)
{
    return (uint16_t)sample->header;
}

static inline struct sample *sample_next(struct sample *sample)
{
    return (struct sample *)&sample->stack[sample_words(sample)];
}

static inline size_t ring_used(const struct ring *ring)
{
    return (size_t)((const char *)ring->head - (const char *)ring->first);
}

/* The first sample of `event` at or after `from`, else the ring's head. */
struct sample *ring_find(const struct ring *ring, struct sample *from, unsigned event);

/*
 * Merges each two neighbouring samples of `event` into one, chosen by weight, that carries both weights. That
 * keeps the total and every expected share. Returns how many samples went.
 */
uint64_t ring_thin(struct ring *ring, unsigned event, uint64_t *random);
