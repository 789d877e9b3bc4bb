/* For the files of app/libc, which are linked into every program. */
#pragma once

#include "lib/job/module.h"

extern struct module bareperf_module;

/* Tells the user, once, what the program asked for in vain. Sets errno, and is worth -1. */
int bareperf_lack(const char *sentence, int error);

static inline struct request bareperf_serve(struct request request)
{
    const struct thread_block *thread = __builtin_thread_pointer();
    bareperf_module.serve(thread->trampoline, &request);
    return request;
}
