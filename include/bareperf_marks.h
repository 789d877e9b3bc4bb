/*
 * Marks for a program that runs under `bareperf stat` or `bareperf record`. There is nothing to link. On
 * Linux each is a system call that does not exist, and does nothing.
 */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#define BAREPERF_MARK_CALL 0x6270 /* the system call's number. Its arguments are those of bareperf_mark() */

enum bareperf_mark_kind {
    BAREPERF_BEGIN,
    BAREPERF_END,
    BAREPERF_PAUSE,
    BAREPERF_RESUME
};

#if defined __bareperf__ /* in ring 0 */
void bareperf_mark(enum bareperf_mark_kind kind, const char *name);
#else
static __inline__ void bareperf_mark(enum bareperf_mark_kind kind, const char *name)
{
#if defined __linux__ && defined __x86_64__
    long number = BAREPERF_MARK_CALL;
    __asm__ __volatile__("syscall" : "+a"(number) : "D"(kind), "S"(name) : "rcx", "r11", "memory");
#else
    (void)kind, (void)name;
#endif
}
#endif

/* A visit to a region, on the calling thread. Regions nest. Only the first 63 bytes of a name matter. */
static __inline__ void bareperf_begin(const char *name)
{
    bareperf_mark(BAREPERF_BEGIN, name);
}

static __inline__ void bareperf_end(const char *name)
{
    bareperf_mark(BAREPERF_END, name);
}

/* In between, nothing is counted or sampled: on any thread of a Linux program, and in ring 0 on the calling
 * CPU. */
static __inline__ void bareperf_pause(void)
{
    bareperf_mark(BAREPERF_PAUSE, 0);
}

static __inline__ void bareperf_resume(void)
{
    bareperf_mark(BAREPERF_RESUME, 0);
}

#ifdef __cplusplus
}
#endif
