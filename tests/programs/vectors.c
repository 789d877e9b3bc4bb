/* Keeps a sum in a 256-bit register while NMIs arrive. */
#include <stdio.h>

typedef long lanes __attribute__((vector_size(32)));

__attribute__((target("avx2"))) int main(void)
{
    lanes sum = {0}, step = {1, 2, 3, 4};
    for (long i = 0; i < 3000000; i++) {
        sum += step;
        __asm__ volatile("" : "+x"(sum));
    }
    printf("%ld %ld %ld %ld\n", sum[0], sum[1], sum[2], sum[3]);
    return 0;
}
