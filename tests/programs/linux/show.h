/* For programs whose output must be the same on Linux and on bareperf. */
#pragma once

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline long show(const char *expression, long result)
{
    printf("%s = %ld %s\n", expression, result, result == -1 ? strerrorname_np(errno) : "");
    return result;
}

#define SHOW(expression) show(#expression, (long)(expression))

/* Straight to the kernel, as the C library answers some calls itself. */
#define CALL(name, ...) show(#name "(" #__VA_ARGS__ ")", syscall(SYS_##name, __VA_ARGS__))
