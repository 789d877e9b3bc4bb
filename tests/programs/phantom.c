/* Every store is in stores(), and none() touches no memory. Each round also calls the runtime. */
#include <unistd.h>

static volatile int cell;

static __attribute__((noinline, noipa)) void stores(long rounds)
{
    while (rounds--)
        cell = cell + 1;
}

static __attribute__((noinline, noipa)) void none(long rounds)
{
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds));
}

int main(void)
{
    for (int i = 0; i < 300; i++) {
        stores(400 + i % 7);
        (void)!write(STDOUT_FILENO, "", 0);
    }
    none(2000000);
}
