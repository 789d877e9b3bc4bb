#include "host/boot/recording.h"

#include <stdlib.h>

#include "lib/base/bits.h"

void recording_add(struct recording *recording, uint16_t cause, uint64_t until_ns)
{
    const struct unwinder *unwinder = &recording->unwinder;
    *vector_add(&recording->samples) =
        (struct recorded_stack){until_ns, recording->frames.count, unwinder->depth, unwinder->is_cut, cause};
    for (size_t i = 0; i < unwinder->depth; i++)
        *vector_add(&recording->frames) = unwinder->frames[i];
}

void recording_cut(struct recording *recording, uint64_t end_ns)
{
    struct recorded_stack *last = &recording->samples.items[recording->samples.count - 1];
    for (; last > recording->samples.items && last[-1].time_ns >= end_ns; last--)
        recording->samples.count--;
    last->time_ns = min_u64(last->time_ns, end_ns);
}

void recording_free(struct recording *recording)
{
    cause_finder_free(&recording->causes);
    image_map_free(&recording->map);
    free(recording->samples.items);
    free(recording->frames.items);
}
