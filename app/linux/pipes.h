/* Pipes and eventfds, between the program's own threads. */
#pragma once

#include "app/linux/buffers.h"
#include "app/linux/descriptors.h"

#define PIPE_BYTES 65536U

/* A file for one end has been opened, or closed. */
void pipe_note_end(const struct file *file, bool is_opened);

/* Wakes whoever waits for it, or for a socket's peer. */
void pipe_note_change(struct inode *node);

/* As send() and recv() take them. */
enum message_flag {
    MSG_PEEK = 0x2,
    MSG_DONTWAIT = 0x40,
    MSG_WAITALL = 0x100,
    MSG_NOSIGNAL = 0x4000,
};

/* `file` is a pipe's or a socket's. */
long pipe_read(const struct file *file, struct buffers *buffers, unsigned flags);
long pipe_write(const struct file *file, struct buffers *buffers, unsigned flags);

long event_read(struct file *file, struct buffers *buffers);
long event_write(struct file *file, struct buffers *buffers);

/* As enum poll_event, for a pipe, a socket or an eventfd. */
unsigned pipe_readiness(const struct file *file);
