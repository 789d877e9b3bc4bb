/* What the files of sdk/ share. They are linked into every program. */
#pragma once

#include "lib/job/module.h"

extern struct module bareperf_module;

/* Tells the user, once, that the program asked for something that is not here. Sets errno and returns -1. */
int bareperf_lack(const char *sentence, int error);

static inline struct request bareperf_serve(struct request request)
{
    const struct thread_block *thread = __builtin_thread_pointer();
    bareperf_module.serve(thread->trampoline, &request);
    return request;
}
