/* Signals, which come only from the program itself, its faults, its alarm and its pipes. None is queued
 * twice. */
#pragma once

#include "app/linux/process.h"

#define SI_USER   0
#define SI_KERNEL 0x80

void signals_open(void);

/* To the process if `task` is NULL. */
void signal_send(struct task *task, int signal, struct signal_cause cause);

/* To the calling thread. If that blocks or ignores it, it ends the process. */
void signal_force(int signal, struct signal_cause cause);

/* Serves the calling thread's exception: a page that it may have, or else a signal. */
void signal_for_trap(void);

bool signal_is_due(const struct task *task);

/* Acts on one of the calling thread's signals. False if none is due. */
bool signal_deliver(void);

/* For ppoll() and its like: blocks that set instead until the call ends. `set` may be null. Returns 0 or an
 * error. */
long signal_block_for_call(uintptr_t set, size_t size);
void signal_restore_blocked(struct task *task);

/* The most that a signal's frame takes of a stack. */
size_t signal_frame_bytes(void);
