/* Receiving a job from the host over the serial line. host/targets/upload.c is the other end. */
#pragma once

#include "lib/job/transfer.h"

/* Starts out zeroed, and must be zeroed again after any job: what has arrived lies in free memory. */
struct upload {
    struct transfer_receiver transfer;
};

/*
 * Sets memory aside for keeping the last job, and makes the bases ready. The amount is fixed, so what is kept
 * moves nothing in a later job. Without this call jobs still arrive, but compressed against nothing.
 */
void upload_open(void);

/* Tells a host that we are here, and which bases we hold. */
void upload_announce(void);

/*
 * If `message` belongs to a job, this reads the messages that follow it too, until the job is complete or
 * someone else wants the line. True if the job is to run. Its files are then in machine.job_files.
 */
bool upload_take_message(struct upload *upload, const struct link_message *message);
