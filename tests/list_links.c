/*
 * Usage: list-links CAPTURE [SYMBOLS]. Prints each link from a function to its caller, for check_callers.py:
 * the image and offset of each end, whether it is inferred, and the samples that have it in their stacks.
 */
#include <stdlib.h>

#include "host/captures/capture.h"

int main(int count, char **words)
{
    const struct settings settings = {.symbols = {{count > 2 ? words[2] : NULL}, count > 2}};
    const struct capture *capture;
    if (count < 2 || capture_load(&capture, words[1], &settings, false) != STATUS_OK)
        return STATUS_BAD_INPUT;
    const struct profile *profile = capture->profile;
    const struct profile_event *event = &profile->events[WALL_TIME_EVENT];
    uint64_t *samples = allocate(profile->frames.count, sizeof *samples);
    for (size_t i = event->by_frame.count; i-- > 1;) {
        const struct frame *frame = &profile->frames.items[i];
        const uint64_t caller = profile->frames.items[frame->caller].address;
        const struct image *inner = profile_image(profile, frame->address),
                           *outer = profile_image(profile, caller);
        samples[i] += event->by_frame.items[i].samples;
        samples[frame->caller] += samples[i];
        if (samples[i] && inner && outer)
            printf("%s\t%lx\t%s\t%lx\t%d\t%lu\n", inner->name, frame->address - inner->base, outer->name,
                   caller - outer->base, frame->inferred, samples[i]);
    }
    free(samples);
    return STATUS_OK;
}
