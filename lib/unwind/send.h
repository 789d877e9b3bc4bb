/* A boot's stacks on their way to the encoder. An image or a function is sent when a frame first lies in it.
 */
#pragma once

#include "lib/profile/profile.h"
#include "lib/unwind/causes.h"
#include "lib/wire/encode.h"

struct boot_sender {
    struct encoder encoder;
    struct image_map *map;
    const struct profile *earlier;
    void *frame_cache;
    uint32_t truncated; /* the frame that cut stacks start from */

    /* By frame, from the first of this sender's. A stack that has several causes is sent once for each. */
    VECTOR(struct sampled_frame {
        bool has_samples;
        uint16_t cause;
        uint32_t next; /* the same stack with another cause, or 0 */
    })
    sampled;
};

/* `earlier` is what another sender has put into this run already, or NULL. `period_ns` is between samples. */
void send_begin(struct boot_sender *sender, struct capture_writer *writer, struct image_map *map,
                const struct profile *earlier, uint64_t period_ns);

/* `frames` go from the outermost in. Returns the number of the last. */
uint32_t send_stack(struct boot_sender *sender, const struct stack_frame *frames, size_t depth, bool is_cut);

/* The same for a sample's stack. `cause` is a number of the list that send_end() gets. */
uint32_t send_sampled_stack(struct boot_sender *sender, const struct stack_frame *frames, size_t depth,
                            bool is_cut, uint16_t cause);

/* Sends it even if no frame lies in it. */
void send_image(struct boot_sender *sender, struct boot_image *image);

void send_end(struct boot_sender *sender, const cause_list *causes);

/* The event record of wall time, whose samples cover `covered_ns`. */
struct event_record wall_time_event(uint64_t covered_ns, uint64_t samples, uint64_t period_ns);
