/* Following a job that a target runs: its log, its program's streams, and how it ends. */
#pragma once

#include "host/targets/channel.h"
#include "host/targets/vm.h"

/*
 * Until the job ends, its time is up or the user interrupts. `channel` is NULL if all goes by the serial
 * line, and `vm` if the target is not ours. `line.from_target` must be non-blocking.
 */
enum status link_follow(struct job *job, struct line line, struct channel *channel, struct vm *vm);

/* A byte_sink whose context points at a file descriptor. */
void link_write(void *line, const char *bytes, size_t size);

uint64_t link_now_ms(void);
uint64_t link_timeout_ms(const struct settings *settings);
