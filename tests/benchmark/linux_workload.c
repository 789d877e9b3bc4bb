/*
 * What Linux perf profiles on the virtual PMU.
 *
 *   workload spin N   N rounds of a loop, 70% in seventy() and 30% in thirty(), under a recursion 16 deep
 *   workload pause N  stop and restart a counter N times, each in a window of the emulator's meter
 */
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DEPTH 16

#define OPEN_WINDOW()  __asm__ volatile("nopl 0x62700001(%%rax)" : : : "memory")
#define CLOSE_WINDOW() __asm__ volatile("nopl 0x62700002(%%rax)" : : : "memory")

/* A round is 10 instructions: 3 loads, 2 stores and a branch among them. */
static inline __attribute__((always_inline)) void spin(long rounds)
{
    long cell = 0;

    __asm__ volatile("1: mov %1, %%rax; mov %1, %%rax; mov %1, %%rax; mov %%rax, %1; mov %%rax, %1\n"
                     "nop; nop; nop; dec %0; jnz 1b"
                     : "+r"(rounds), "+m"(cell)
                     :
                     : "rax", "cc");
}

static __attribute__((noinline)) void seventy(long rounds)
{
    spin(rounds * 7 / 10);
}

static __attribute__((noinline)) void thirty(long rounds)
{
    spin(rounds * 3 / 10);
}

/* NOLINTNEXTLINE(misc-no-recursion): the frames are what is measured */
static __attribute__((noinline)) void descend(int depth, long rounds)
{
    if (depth > 1) {
        descend(depth - 1, rounds);
    } else {
        seventy(rounds);
        thirty(rounds);
    }
}

static int pause_counter(long times)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_HARDWARE, .size = sizeof(attr), .config = PERF_COUNT_HW_INSTRUCTIONS};
    int counter = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    int failed = counter < 0;

    for (long i = 0; i < times && !failed; i++) {
        OPEN_WINDOW();
        failed = ioctl(counter, PERF_EVENT_IOC_DISABLE, 0) || ioctl(counter, PERF_EVENT_IOC_ENABLE, 0);
        CLOSE_WINDOW();
    }
    if (failed)
        perror("workload: cannot use an instruction counter");
    return failed;
}

int main(int argc, char **argv)
{
    long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;

    if (count >= 10 && strcmp(argv[1], "spin") == 0) {
        descend(DEPTH, count);
        return 0;
    }
    if (count >= 10 && strcmp(argv[1], "pause") == 0)
        return pause_counter(count);
    fputs("usage: workload spin|pause N, with N at least 10\n", stderr);
    return 2;
}
