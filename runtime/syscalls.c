/* What newlib needs under bareperf.efi itself. A program has its own, in sdk/. */
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/console.h"
#include "runtime/machine.h"

_READ_WRITE_RETURN_TYPE write(int stream, const void *bytes, size_t size)
{
    (void)stream;
    console_text(bytes, size);
    return (_READ_WRITE_RETURN_TYPE)size;
}

/* There is no heap until the machine is ours. */
void *sbrk(ptrdiff_t size)
{
    void *end = arena_grow(machine_heap(), size);
    if (!end)
        errno = ENOMEM;
    return end ? end : (void *)-1;
}

void _exit(int status)
{
    machine_abandon_job(status ? STATUS_FAILED : STATUS_OK);
}

int kill(pid_t process, int signal)
{
    (void)process;
    _exit(fail(STATUS_FAILED, "bareperf.efi aborted with signal %d; this is a bug in it", signal));
}

pid_t getpid(void)
{
    return 1;
}

/* The rest are linked by stdio, and never called on our two streams. */
static int refuse(void)
{
    errno = EBADF;
    return -1;
}

_READ_WRITE_RETURN_TYPE read(int stream, void *bytes, size_t size)
{
    (void)stream, (void)bytes, (void)size;
    return refuse();
}

int close(int stream)
{
    (void)stream;
    return refuse();
}

int fstat(int stream, struct stat *status)
{
    (void)stream, (void)status;
    return refuse();
}

off_t lseek(int stream, off_t offset, int whence)
{
    (void)stream, (void)offset, (void)whence;
    return refuse();
}

/* So no colour: the line may be a log file. */
int isatty(int stream)
{
    (void)stream;
    return 0;
}
