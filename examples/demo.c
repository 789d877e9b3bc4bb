/* Ordinary C with something to find in it: `bareperf record -g examples/demo.c [SIZE]`. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

static NOINLINE size_t count_primes(size_t limit)
{
    char *composite = calloc(limit, 1);
    size_t primes = 0;
    for (size_t n = 2; composite && n < limit; n++) {
        if (composite[n])
            continue;
        primes++;
        for (size_t multiple = n * n; multiple < limit; multiple += n)
            composite[multiple] = 1;
    }
    free(composite);
    return primes;
}

static NOINLINE unsigned collatz_steps(size_t n)
{
    unsigned steps = 0;
    for (; n != 1; steps++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    return steps;
}

static NOINLINE unsigned longest_collatz(size_t limit)
{
    unsigned longest = 0;
    for (size_t n = 1; n < limit; n++) {
        unsigned steps = collatz_steps(n);
        longest = steps > longest ? steps : longest;
    }
    return longest;
}

static NOINLINE double integrate_sine(size_t slices)
{
    double width = M_PI / (double)slices, area = 0;
    for (size_t i = 0; i < slices; i++)
        area += sin(((double)i + 0.5) * width) * width;
    return area;
}

int main(int argc, char **argv)
{
    size_t size = argc > 1 ? strtoul(argv[1], NULL, 10) : 50000;
    printf("primes below %zu: %zu\n", 30 * size, count_primes(30 * size));
    printf("longest Collatz chain below %zu: %u steps\n", size, longest_collatz(size));
    printf("area under one arch of the sine: %.6f\n", integrate_sine(2 * size));
    return 0;
}
