/* steady N: the same mix of loads, stores, branches and calls, N times. */
#include <stdlib.h>

static volatile unsigned long cells[64];

static __attribute__((noinline)) void stir(unsigned long i)
{
    cells[i % 64] = cells[(i + 7) % 64] + cells[(i + 9) % 64];
    if (i % 4 == 0)
        cells[0] = i;
}

int main(int argc, char **argv)
{
    for (unsigned long i = strtoul(argv[argc - 1], NULL, 10); i; i--)
        stir(i);
    return 0;
}
