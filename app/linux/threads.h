/* The life of a thread. */
#pragma once

#include "app/linux/process.h"

void threads_open(void);

/* Adds one to the process, with no registers yet. NULL if there are too many, or memory is short. */
struct task *thread_create(void);
void thread_free(struct task *task);

/* The calling one for 0. NULL if there is none. */
struct task *thread_find(int id);

/* The calling thread has just been given its CPU, or is about to take a signal. */
void thread_resume(void);

uint64_t threads_ended_cpu_ns(void);
