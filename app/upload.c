#include "app/upload.h"

#include <string.h>

#include "app/decompress.h"
#include "app/embedded.h"
#include "app/linux/libraries.h"
#include "app/serial_receive.h"
#include "runtime/console.h"
#include "runtime/machine.h"

#define SHARE_OF_MEMORY 16U /* for the last job */

static struct bytes bases[LINK_BASES];
static uint64_t base_ids[LINK_BASES];
static struct {
    uint8_t *bytes;
    size_t capacity;
} last_job_store;

static uint64_t started_id; /* of the last job that ran */

static void identify_base(enum link_base base)
{
    base_ids[base] = link_base_id(bases[base].next, bytes_left(&bases[base]));
}

void upload_open(void)
{
    const size_t share = (machine.memory.high - machine.memory.low) / SHARE_OF_MEMORY;
    last_job_store.capacity = min_u64(share, LINK_MAX_BASE_BYTES);
    last_job_store.bytes = arena_take(&machine.memory, last_job_store.capacity, PAGE_BYTES);
    libraries_open(&machine.memory, share);
    bases[LINK_BASE_DEMO] =
        bytes_over(embedded_demo, (uintptr_t)embedded_demo_end - (uintptr_t)embedded_demo);
    identify_base(LINK_BASE_DEMO);
}

/* A program may have overwritten the last job. Its ID is then one that no host knows. */
void upload_announce(void)
{
    struct link_message ready = {.type = LINK_READY, .offset = LINK_VERSION, .size = sizeof base_ids};
    identify_base(LINK_BASE_LAST_JOB);
    memcpy(ready.bytes, base_ids, sizeof base_ids);
    ready.size += libraries_list(ready.bytes + ready.size);
    console_text("\n", 1); /* in case the end of the last line was lost */
    console_send(&ready);
}

static void keep_job(const uint8_t *bundle, size_t size)
{
    if (link_is_worth_keeping(size) && size <= last_job_store.capacity)
        bases[LINK_BASE_LAST_JOB] = bytes_over(memcpy(last_job_store.bytes, bundle, size), size);
}

static bool join_bases(uint64_t chosen, struct arena *memory, struct bytes *prefix)
{
    size_t size = 0;
    for_each_bit (base, chosen)
        size += bytes_left(&bases[base]);
    uint8_t *next = arena_take(memory, size, 1);
    if (!next)
        return false;
    *prefix = bytes_over(next, size);
    for_each_bit (base, chosen)
        next = mempcpy(next, bases[base].next, bytes_left(&bases[base]));
    return true;
}

/* Returns the answer for the host. The bundle ends up at the top of memory, however it was compressed. */
static enum link_type unpack(const struct transfer_receiver *transfer)
{
    struct arena scratch = {machine.memory.low, (uintptr_t)transfer->bytes};
    struct bytes frame = bytes_over(transfer->bytes, transfer->size), prefix;
    const uint64_t chosen_bases = bytes_fixed(&frame, 1), size = decompressed_size(frame);
    if (chosen_bases >> LINK_BASES || !size || size > LINK_MAX_JOB_BYTES)
        return LINK_CORRUPT;

    void *workspace = decompress_workspace(&scratch), *contents = arena_take(&scratch, size, PAGE_BYTES);
    if (!workspace || !contents || !join_bases(chosen_bases, &scratch, &prefix))
        return LINK_REFUSED;
    if (!decompress(workspace, frame, prefix, contents, size))
        return LINK_CORRUPT;

    uint8_t *bundle = memmove(arena_take(&machine.memory, size, PAGE_BYTES), contents, size);
    machine.job_files = bytes_over(bundle, size);
    keep_job(bundle, size);
    return LINK_STARTED;
}

/* The memory is not taken, so an upload that is abandoned leaves no trace. */
static void begin(struct transfer_receiver *transfer, const struct link_message *message)
{
    struct arena scratch = machine.memory;
    *transfer = (struct transfer_receiver){
        .id = message->id, .size = message->total, .bytes = arena_take(&scratch, message->total, 1)};
}

static void answer(enum link_type type, uint64_t id)
{
    console_send(&(struct link_message){.type = type, .id = id});
}

/* True if it is the poll that finds the job complete. The host repeats polls, even after its job has started.
 */
static bool take(struct transfer_receiver *transfer, const struct link_message *message)
{
    const bool is_poll = message->type == LINK_RUN;
    if (!is_poll && message->type != LINK_PART)
        return false;
    if (message->id == started_id) {
        if (is_poll)
            answer(LINK_STARTED, message->id);
        return false;
    }
    if (message->id != transfer->id)
        begin(transfer, message);

    if (!is_poll) {
        if (transfer->bytes)
            transfer_receive(transfer, message);
    } else if (!transfer->bytes) {
        answer(LINK_REFUSED, message->id);
    } else if (transfer_is_received(transfer)) {
        return true;
    } else {
        const struct link_message received = transfer_answer(transfer, message);
        console_send(&received);
    }
    return false;
}

/* False if `event` came first. */
static bool receive_job(struct transfer_receiver *transfer, struct link_message message,
                        enum serial_event *event)
{
    while (!take(transfer, &message))
        if ((*event = serial_receive(&message)) != SERIAL_MESSAGE)
            return false;
    return serial_discard_polls(event);
}

bool upload_take_message(struct upload *upload, const struct link_message *message)
{
    struct transfer_receiver *transfer = &upload->transfer;
    enum serial_event event;
    if (message->id == started_id || (message->type != LINK_PART && message->type != LINK_RUN))
        return take(transfer, message);
    if (!receive_job(transfer, *message, &event)) {
        if (event == SERIAL_PROBE)
            upload_announce();
        return false;
    }
    const enum link_type outcome = unpack(transfer);
    answer(outcome, transfer->id);
    if (outcome == LINK_STARTED)
        started_id = transfer->id;
    return outcome == LINK_STARTED;
}
