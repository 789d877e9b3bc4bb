/* Pipes and eventfds, between the program's own threads. */
#pragma once

#include "app/linux/buffers.h"
#include "app/linux/descriptors.h"

#define PIPE_BYTES 65536U

/* A file for one end has been opened, or closed. */
void pipe_note_end(const struct file *file, bool is_opened);

long pipe_read(struct file *file, struct buffers *buffers);
long pipe_write(struct file *file, struct buffers *buffers);
long event_read(struct file *file, struct buffers *buffers);
long event_write(struct file *file, struct buffers *buffers);

/* As enum poll_event, for either kind. */
unsigned pipe_readiness(const struct file *file);
