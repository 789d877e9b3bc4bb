#include "app/upload.h"

#include <string.h>

#include "runtime/console.h"
#include "runtime/machine.h"

static void answer(enum link_type type, uint64_t job, uint64_t offset)
{
    console_send(&(struct link_message){.type = type, .job = job, .offset = offset});
}

/* On a line of its own, even if the end of the last one was lost. */
void upload_announce(void)
{
    console_text("\n", 1);
    answer(LINK_READY, 0, LINK_VERSION);
}

static void take_part(struct upload *upload, const struct link_message *part)
{
    if (part->job != upload->job || !upload->bytes) {
        machine.memory.high = upload->memory_top;
        upload->job = part->job;
        upload->size = part->total;
        upload->received = 0;
        upload->bytes =
            part->total <= LINK_MAX_JOB_BYTES ? arena_take(&machine.memory, part->total, PAGE_BYTES) : NULL;
    }
    if (upload->bytes && part->offset == upload->received && part->size <= upload->size - upload->received) {
        memcpy(upload->bytes + part->offset, part->bytes, part->size);
        upload->received += part->size;
    }
    answer(upload->bytes ? LINK_RECEIVED : LINK_REFUSED, part->job, upload->received);
}

/* True when a job is to run. The host repeats what it gets no answer to, so a job that has run is only
 * confirmed. */
bool upload_take_message(struct upload *upload, const struct link_message *message)
{
    static uint64_t last_job;
    if (message->type != LINK_PART && message->type != LINK_RUN)
        return false;
    if (message->job == last_job) {
        answer(LINK_STARTED, message->job, 0);
        return false;
    }
    if (message->type == LINK_PART) {
        take_part(upload, message);
        return false;
    }
    bool whole = message->job == upload->job && upload->bytes && upload->received == upload->size &&
                 capture_crc(upload->bytes, upload->size) == message->total;
    upload->received = 0;
    answer(whole ? LINK_STARTED : LINK_RECEIVED, message->job, 0);
    if (whole) {
        last_job = message->job;
        machine.job_files = (struct bytes){upload->bytes, upload->bytes + upload->size, false};
    }
    return whole;
}
