/* Receiving a job from the host over the serial line. host/targets/upload.c is the other end. */
#pragma once

#include "lib/job/link.h"

struct upload {
    uint64_t job, size, received;
    uint8_t *bytes;
    uintptr_t memory_top;
};

/* Tells a host that we are here. */
void upload_announce(void);

/* True when a job is complete and is to run. Its files are then in machine.job_files. */
bool upload_take_message(struct upload *upload, const struct link_message *message);
