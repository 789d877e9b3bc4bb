#include "sampler/ring.h"

#include "lib/base/bits.h"
#include "lib/base/random.h"

struct sample *ring_find(const struct ring *ring, struct sample *from, unsigned event)
{
    while (from < ring->head && sample_event(from) != event)
        from = sample_next(from);
    return from;
}

static void set_weight(struct sample *sample, uint64_t weight)
{
    sample->header = sample_header(weight, sample_event(sample)) | sample_words(sample);
}

static void merge(struct sample *first, struct sample *second, uint64_t *random)
{
    uint64_t both = sample_weight(first) + sample_weight(second);
    bool first_stays = random_below(random, both) < sample_weight(first);
    both = min_u64(both, SAMPLE_MAX_WEIGHT);
    set_weight(first, first_stays ? both : 0);
    set_weight(second, first_stays ? 0 : both);
}

uint64_t ring_thin(struct ring *ring, unsigned event, uint64_t *random)
{
    uint64_t dropped = 0;
    uint64_t *out = (uint64_t *)ring->first;
    struct sample *partner = NULL;

    for (struct sample *sample = ring->first, *next; sample < ring->head; sample = next) {
        next = sample_next(sample);
        if (sample_event(sample) == event && sample != partner) {
            partner = ring_find(ring, next, event);
            if (partner < ring->head)
                merge(sample, partner, random);
        }
        if (!sample_weight(sample)) {
            dropped++;
            continue;
        }
        /* By hand, as the caller's memmove may use vector registers, which the NMI does not save. */
        for (const volatile uint64_t *word = (uint64_t *)sample; word < (uint64_t *)next; word++)
            *out++ = *word;
    }
    ring->head = (struct sample *)out;
    return dropped;
}
