/* A boot's stacks on their way to the encoder. An image or a function is sent when a frame first lies in it.
 */
#pragma once

#include "lib/profile/profile.h"
#include "lib/unwind/unwind.h"
#include "lib/wire/encode.h"

struct boot_sender {
    struct encoder encoder;
    struct image_map *map;
    const struct profile *earlier;
    void *frame_cache;
    uint32_t truncated; /* the frame that cut stacks start from */
};

/* `earlier` is what another sender has put into this run already, or NULL. `period_ns` is between samples. */
void send_begin(struct boot_sender *sender, struct capture_writer *writer, struct image_map *map,
                const struct profile *earlier, uint64_t period_ns);

/* `frames` go from the outermost in. Returns the number of the last. */
uint32_t send_stack(struct boot_sender *sender, const struct stack_frame *frames, size_t depth, bool is_cut);

void send_end(struct boot_sender *sender);

/* The event record of wall time, whose samples cover `covered_ns`. */
void send_wall_time_event(struct capture_writer *writer, uint64_t covered_ns, uint64_t samples,
                          uint64_t period_ns);
