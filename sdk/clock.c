/* Every clock is the TSC. */
#include <errno.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

#include "arch/x86/core/access.h"
#include "lib/base/scale.h"
#include "sdk/module.h"

#define WEAK __attribute__((weak))

static uint64_t cpu_ticks(void)
{
    return tsc_read() - bareperf_module.start_tsc - bareperf_module.served_ticks;
}

static struct timespec to_timespec(uint64_t ticks)
{
    uint64_t hz = bareperf_module.tsc_hz;
    return (struct timespec){(time_t)(ticks / hz), (long)(ticks % hz * NS_PER_SECOND / hz)};
}

WEAK int clock_gettime(clockid_t clock, struct timespec *now)
{
    bool is_cpu_time = clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
    *now = to_timespec(is_cpu_time ? cpu_ticks() : tsc_read() - bareperf_module.boot_tsc);
    if (clock == CLOCK_REALTIME)
        now->tv_sec += bareperf_module.boot_unix_time;
    return 0;
}

WEAK int clock_getres(clockid_t clock, struct timespec *resolution)
{
    (void)clock;
    if (resolution)
        *resolution = (struct timespec){0, 1};
    return 0;
}

WEAK int timespec_get(struct timespec *now, int base)
{
    return base == TIME_UTC && clock_gettime(CLOCK_REALTIME, now) == 0 ? base : 0;
}

WEAK int gettimeofday(struct timeval *restrict now, void *restrict zone)
{
    struct timespec precise;
    (void)zone;
    clock_gettime(CLOCK_REALTIME, &precise);
    *now = (struct timeval){precise.tv_sec, precise.tv_nsec / 1000};
    return 0;
}

WEAK clock_t times(struct tms *used)
{
    struct timespec time = to_timespec(cpu_ticks());
    clock_t ticks =
        (clock_t)(time.tv_sec * CLOCKS_PER_SEC + time.tv_nsec / (long)(NS_PER_SECOND / CLOCKS_PER_SEC));
    *used = (struct tms){.tms_utime = ticks};
    return ticks;
}

WEAK int getrusage(int who, struct rusage *used)
{
    struct timespec time = to_timespec(who == RUSAGE_SELF ? cpu_ticks() : 0);
    *used = (struct rusage){.ru_utime = {time.tv_sec, time.tv_nsec / 1000}};
    return 0;
}

/* There is nothing else to run, so sleeping spins, and a profile shows it. */
WEAK int nanosleep(const struct timespec *length, struct timespec *left)
{
    if (length->tv_sec < 0 || length->tv_nsec < 0 || length->tv_nsec >= (long)NS_PER_SECOND) {
        errno = EINVAL;
        return -1;
    }
    uint64_t hz = bareperf_module.tsc_hz;
    uint64_t ticks = (uint64_t)length->tv_sec * hz + (uint64_t)length->tv_nsec * hz / NS_PER_SECOND;
    for (uint64_t began = tsc_read(); tsc_read() - began < ticks;)
        ;
    if (left)
        *left = (struct timespec){0};
    return 0;
}

WEAK int usleep(useconds_t microseconds)
{
    return nanosleep(
        &(struct timespec){(time_t)(microseconds / 1000000), (long)(microseconds % 1000000 * 1000)}, NULL);
}

WEAK unsigned sleep(unsigned seconds)
{
    nanosleep(&(struct timespec){seconds, 0}, NULL);
    return 0;
}
