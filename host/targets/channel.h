/* The host's end of the bulk channel (lib/job/channel.h). A program can overwrite it, so it is not trusted.
 */
#pragma once

#include "host/system/lookahead.h"
#include "host/targets/target.h"
#include "lib/job/channel.h"

struct channel {
    struct channel_memory *memory;
    size_t taken;       /* of the frames */
    struct mapping job; /* what is left to send */
    bool damaged;
};

typedef void channel_sink(void *context, unsigned stream, const uint8_t *bytes, size_t size);

/* `file` is the memory behind the guest's ivshmem device. */
enum status channel_map(struct channel *channel, int file);

/* The guest takes the job when it is next woken or resumed. */
enum status channel_offer(struct channel *channel, const struct job *job);

/* Passes on the frames that have appeared. */
void channel_take_frames(struct channel *channel, channel_sink *sink, void *context);

/* After a doorbell: what the guest asks for. Take its frames before answering. */
enum channel_request channel_request(const struct channel *channel);

/* Each answers a request, after which the guest has to be woken. */
void channel_answer_job(struct channel *channel);
void channel_answer_input(struct channel *channel, struct lookahead *input);
void channel_answer_interrupted(struct channel *channel);
void channel_answer_room(struct channel *channel);

/* How much of the last answer the guest has used. */
size_t channel_input_taken(const struct channel *channel);
