#include "app/linux/identity.h"

#include "app/linux/access.h"
#include "app/linux/calls.h"
#include "app/linux/clocks.h"
#include "app/linux/descriptors.h"
#include "app/linux/exec.h"
#include "app/linux/pages.h"
#include "lib/base/random.h"

#define UNLIMITED        UINT64_MAX
#define USUAL_OPEN_FILES 1024U
#define USUAL_PRIORITY   20 /* as getpriority() returns a nice value of 0 */

void identity_open(void)
{
    for (size_t i = 0; i < RESOURCES; i++)
        process.limits[i] = (struct limit){UNLIMITED, UNLIMITED};
    process.limits[RLIMIT_STACK].soft = process.job->identity.stack_limit;
    process.limits[RLIMIT_CORE].soft = 0;
    process.limits[RLIMIT_NOFILE] = (struct limit){USUAL_OPEN_FILES, MAX_DESCRIPTORS};
    process.random = (process.run->settings->seed + 1) * UINT64_C(0x9E3779B97F4A7C15);
}

void identity_random_bytes(void *to, size_t size)
{
    for (uint8_t *byte = to; size--; byte++)
        *byte = (uint8_t)random_below(&process.random, 256);
}

static long sys_getpid(void)
{
    return PROCESS_ID;
}

static long sys_getppid(void)
{
    return 1;
}

static long sys_getuid(void)
{
    return process.job->identity.user;
}

static long sys_getgid(void)
{
    return process.job->identity.group;
}

static long write_three(uint32_t id, uintptr_t real, uintptr_t effective, uintptr_t saved)
{
    return user_write(real, &id, sizeof id) || user_write(effective, &id, sizeof id) ||
                   user_write(saved, &id, sizeof id)
               ? -EFAULT
               : 0;
}

static long sys_getresuid(uintptr_t real, uintptr_t effective, uintptr_t saved)
{
    return write_three(process.job->identity.user, real, effective, saved);
}

static long sys_getresgid(uintptr_t real, uintptr_t effective, uintptr_t saved)
{
    return write_three(process.job->identity.group, real, effective, saved);
}

static long sys_getgroups(int capacity)
{
    return capacity < 0 ? -EINVAL : 0;
}

static long sys_getpriority(void)
{
    return USUAL_PRIORITY;
}

/* Programs choose their system calls by the release, so it is that of the ones that we follow. */
static long sys_uname(uintptr_t to)
{
    static const char names[6][65] = {"Linux",          "bareperf", "6.1.0-bareperf",
                                      BAREPERF_VERSION, "x86_64",   "(none)"};
    return user_write(to, names, sizeof names);
}

static long sys_sysinfo(uintptr_t to)
{
    const struct {
        uint64_t uptime, loads[3], total_memory, free_memory, unused[4];
        uint16_t processes;
        uint64_t more_unused[2];
        uint32_t unit;
    } info = {.uptime = clock_now() / NS_PER_SECOND,
              .total_memory = pages_total_bytes(),
              .free_memory = pages_free_bytes(),
              .processes = 1,
              .unit = 1};
    return user_write(to, &info, sizeof info);
}

/* Only the number of open files and the stack are limited. The stack does not shrink. */
static long sys_prlimit64(int id, unsigned resource, uintptr_t new, uintptr_t old)
{
    struct limit limit;
    if (new &&user_read(&limit, new, sizeof limit))
        return -EFAULT;
    if (id && id != PROCESS_ID)
        return -ESRCH;
    if (resource >= RESOURCES || (new &&limit.soft > limit.hard))
        return -EINVAL;
    const struct limit before = process.limits[resource];
    if (new &&limit.hard > before.hard)
        return -EPERM;
    if (new)
        process.limits[resource] = limit;
    if (new &&resource == RLIMIT_STACK)
        exec_grow_stack();
    return user_write_optional(old, &before, sizeof before);
}

static long sys_getrlimit(unsigned resource, uintptr_t old)
{
    return old ? sys_prlimit64(0, resource, 0, old) : -EFAULT;
}

static long sys_setrlimit(unsigned resource, uintptr_t new)
{
    return new ? sys_prlimit64(0, resource, new, 0) : -EFAULT;
}

const struct call_entry identity_calls[] = {
    CALL(getpid),
    CALL_AS(getpgrp, sys_getpid),
    CALL_AS(getpgid, sys_getpid),
    CALL_AS(getsid, sys_getpid),
    CALL(getppid),
    CALL(getuid),
    CALL_AS(geteuid, sys_getuid),
    CALL(getgid),
    CALL_AS(getegid, sys_getgid),
    CALL(getresuid),
    CALL(getresgid),
    CALL(getgroups),
    CALL(getpriority),
    CALL(uname),
    CALL(sysinfo),
    CALL(prlimit64),
    CALL(getrlimit),
    CALL(setrlimit),
    {0},
};
