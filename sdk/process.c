/* A program's beginning, end and heap. */
#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "sdk/module.h"

int main(int argc, char **argv, char **environment);
extern initializer *__init_array_start[], *__init_array_end[], *__fini_array_start[], *__fini_array_end[];

/* Weak, so that it is linked only into a program that calls atexit(). */
__attribute__((weak)) void __register_exitproc(void);
void __call_exitprocs(int status, void *library);

void *__dso_handle;

struct module bareperf_module = {
    .version = MODULE_VERSION,
    .main = main,
    .exit = exit,
    .constructors = __init_array_start,
    .constructors_end = __init_array_end,
    .destructors = __fini_array_start,
    .destructors_end = __fini_array_end,
    .exit_handlers = __register_exitproc,
};

static _Noreturn void end_program(struct request request)
{
    request.service = SERVICE_EXIT;
    for (;;)
        bareperf_serve(request);
}

void exit(int status)
{
    __call_exitprocs(status, NULL);
    while (bareperf_module.destructors_end > bareperf_module.destructors)
        (*--bareperf_module.destructors_end)();
    fflush(NULL);
    /* While stdio reads what ungetc() pushed back, it keeps its place in the real buffer aside. */
    const bool pushed_back = stdin->_ub._base;
    const int unread = pushed_back ? stdin->_ur : stdin->_r;
    end_program((struct request){.status = status,
                                 .bytes = (char *)(pushed_back ? stdin->_up : stdin->_p),
                                 .size = unread > 0 ? (size_t)unread : 0});
}

void _exit(int status)
{
    end_program((struct request){.status = status});
}

int bareperf_lack(const char *sentence, int error)
{
    bareperf_serve((struct request){.service = SERVICE_LACK, .status = error, .bytes = (char *)sentence});
    errno = error;
    return -1;
}

pid_t getpid(void)
{
    return 1;
}

/* raise() and abort() end here when there is no handler. */
int kill(pid_t process, int signal)
{
    (void)process;
    if (signal)
        bareperf_serve((struct request){.service = SERVICE_ABORT, .status = signal});
    return 0;
}

void *sbrk(ptrdiff_t size)
{
    char *end = bareperf_module.heap;
    if (size > bareperf_module.heap_end - end)
        return (void *)(intptr_t)bareperf_lack("the program has run out of heap", ENOMEM);
    bareperf_module.heap += size;
    return end;
}

__attribute__((weak)) int posix_memalign(void **memory, size_t alignment, size_t size)
{
    if (alignment < sizeof(void *) || alignment & (alignment - 1))
        return EINVAL;
    void *block = memalign(alignment, size);
    if (block)
        *memory = block;
    return block ? 0 : ENOMEM;
}

__attribute__((weak)) long sysconf(int name)
{
    if (name == _SC_PAGESIZE)
        return 4096;
    if (name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF)
        return 1;
    errno = EINVAL;
    return -1;
}
