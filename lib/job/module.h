/* Between bareperf.efi and a program. A program is a static PIE whose entry address is its struct module. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define MODULE_VERSION 1U

enum service {
    SERVICE_WRITE, /* `size` bytes to `stream` */
    SERVICE_READ,  /* up to `size` bytes of standard input; `size` becomes how many */
    SERVICE_EXIT,  /* with `status`. `size` bytes of standard input, at `bytes`, were read and not used */
    SERVICE_ABORT, /* by signal number `status` */
    SERVICE_LACK,  /* the program wanted what is not here; `bytes` is a sentence, `status` its errno */
    SERVICE_MARK,  /* `status` is an enum bareperf_mark_kind, and `bytes` the region's name */
};

struct request {
    enum service service;
    int stream, status;
    char *bytes;
    size_t size;
};

/* At the thread pointer, FS. */
struct thread_block {
    void *self;
    void *trampoline;
    uint64_t unused[6]; /* but for the stack protector's word */
};

typedef void initializer(void);

struct module {
    /* From the program. */
    uint32_t version;
    int (*main)(int argc, char **argv, char **environment);
    void (*exit)(int status);
    initializer **constructors, **constructors_end;
    initializer **destructors, **destructors_end;
    const void *exit_handlers; /* NULL if it can have registered none */

    /* From bareperf.efi. Counting stops for the whole of a call to `serve`. */
    void (*serve)(void *trampoline, struct request *request);
    char *heap, *heap_end;
    uint64_t tsc_hz;
    uint64_t boot_tsc, start_tsc;
    int64_t boot_unix_time;
    uint64_t served_ticks; /* spent in `serve`, which is no CPU time of the program's */
};
