#pragma once

#include "host/system/process.h"
#include "host/targets/target.h"

/*
 * Starts QEMU and attends to its serial line until the job ends, the time is up or the user interrupts. QEMU
 * is gone when this returns. With `boots_quickly`, a guest that stays silent is given up on sooner.
 */
enum status link_run(arguments *command, struct job *job, bool boots_quickly);

/* The same for a remote target that has started the job. */
enum status link_follow(struct line line, struct job *job);

/* A byte_sink whose context points at a file descriptor. */
void link_write(void *line, const char *bytes, size_t size);

uint64_t link_now_ms(void);
uint64_t link_timeout_ms(const struct settings *settings);
