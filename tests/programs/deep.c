/* deep FRAMES N: a loop of 2 N instructions, with FRAMES callers above it. */
#include <stdlib.h>

static __attribute__((noinline)) void spin(unsigned long count)
{
    volatile char needs_a_frame[16];
    needs_a_frame[0] = 0;
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(count) : "m"(needs_a_frame));
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static __attribute__((noinline)) void descend(unsigned long frames, unsigned long count)
{
    if (frames > 1)
        descend(frames - 1, count);
    else
        spin(count);
    __asm__ volatile(""); /* not a tail call */
}

int main(int argc, char **argv)
{
    descend(strtoul(argv[1], NULL, 10) - 1, strtoul(argv[argc - 1], NULL, 10));
    return 0;
}
