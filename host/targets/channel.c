#include "host/targets/channel.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "host/targets/upload.h"
#include "lib/base/bits.h"

enum status channel_map(struct channel *channel, int file)
{
    void *memory = ftruncate(file, CHANNEL_BYTES) == 0
                       ? mmap(NULL, CHANNEL_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    if (memory == MAP_FAILED)
        return fail(STATUS_FAILED, "cannot share memory with the guest: %s", strerror(errno));
    *channel = (struct channel){.memory = memory};
    return STATUS_OK;
}

void channel_answer_room(struct channel *channel)
{
    channel->taken = channel->memory->written = 0;
    __atomic_store_n(&channel->memory->request, CHANNEL_NO_REQUEST, __ATOMIC_RELEASE);
}

static void answer(struct channel *channel, int64_t input_size)
{
    channel->memory->input_size = input_size;
    channel->memory->input_taken = 0;
    channel_answer_room(channel);
}

enum status channel_offer(struct channel *channel, const struct job *job)
{
    const enum status status = upload_bundle(job, &channel->job);
    if (status != STATUS_OK)
        return status;
    answer(channel, 0);
    channel->memory->host_id = (uint64_t)getpid();
    channel->memory->unix_time = time(NULL);
    __atomic_store_n(&channel->memory->job_bytes, channel->job.size, __ATOMIC_RELEASE);
    return STATUS_OK;
}

void channel_take_frames(struct channel *channel, channel_sink *sink, void *context)
{
    const size_t written = __atomic_load_n(&channel->memory->written, __ATOMIC_ACQUIRE);
    struct channel_frame frame;
    channel->damaged |= written < channel->taken || written > CHANNEL_OUTPUT_BYTES || written % sizeof frame;
    while (!channel->damaged && channel->taken < written) {
        memcpy(&frame, channel->memory->output + channel->taken, sizeof frame);
        const size_t start = channel->taken + sizeof frame;
        channel->damaged = frame.size > written - start;
        if (!channel->damaged)
            sink(context, frame.stream, channel->memory->output + start, frame.size);
        channel->taken = align_up(start + frame.size, sizeof frame);
    }
}

enum channel_request channel_request(const struct channel *channel)
{
    return (enum channel_request)__atomic_load_n(&channel->memory->request, __ATOMIC_ACQUIRE);
}

size_t channel_input_taken(const struct channel *channel)
{
    return channel->memory->input_taken;
}

void channel_answer_job(struct channel *channel)
{
    const size_t size = min_u64(CHANNEL_INPUT_BYTES, channel->job.size);
    memcpy(channel->memory->input, channel->job.bytes, size);
    channel->job = (struct mapping){(const char *)channel->job.bytes + size, channel->job.size - size};
    answer(channel, (int64_t)size);
}

void channel_answer_input(struct channel *channel, struct lookahead *input)
{
    const size_t wanted = min_u64(channel->memory->wanted, CHANNEL_INPUT_BYTES);
    answer(channel, (int64_t)lookahead_peek(input, channel->memory->input, CHANNEL_INPUT_BYTES, wanted));
}

void channel_answer_interrupted(struct channel *channel)
{
    answer(channel, -1);
}
