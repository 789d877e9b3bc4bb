/* The guest's end of the bulk channel (lib/job/channel.h). host/targets/channel.c is the other. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "lib/job/channel.h"
#include "lib/util/message.h"

/* Maps it. Only for a machine that our host command has started. */
enum status channel_open(void);

/* The size of the job that a host offers, or 0. From then until channel_end_job(), the channel is in use. */
size_t channel_accept_job(void);
void channel_end_job(void);

/* Also false from when the job's host is found to be gone. */
bool channel_in_use(void);

void channel_write(unsigned stream, const char *bytes, size_t size);

/* Returns the size read, 0 at the end of the input, or -1 if the user interrupted or the host is gone. */
long channel_read(enum channel_request what, void *bytes, size_t capacity);

/* Gives back the end of the last read. */
void channel_unread(size_t size);
