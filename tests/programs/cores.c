/* For --function. CPU i runs (i + 1) * 2,000,000 instructions, in on_even() or on_odd(). */
#include <unistd.h>

#define SPINNER static __attribute__((noinline, noipa)) void

static int set_up;
static volatile int finished[8];

SPINNER on_even(unsigned long count)
{
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(count));
}

SPINNER on_odd(unsigned long count)
{
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(count));
}

void work(int index, int count)
{
    (index % 2 ? on_odd : on_even)((unsigned long)(index + 1) * 1000000 * (unsigned long)set_up);
    finished[index] = count;
}

/* Ends only if they really do run at the same time. */
void meet(int index, int count)
{
    finished[index] = count;
    for (int other = 0; other < count; other++)
        while (!finished[other])
            __asm__ volatile("pause");
}

void crash_on_last(int index, int count)
{
    if (index == count - 1)
        __builtin_trap();
    for (;;)
        __asm__ volatile("pause");
}

__attribute__((destructor)) static void report(void)
{
    char text[] = {(char)('0' + finished[0]), ' ', (char)('0' + finished[1]), ' ',
                   (char)('0' + finished[2]), '\n'};
    _exit(write(STDOUT_FILENO, text, sizeof text) < 0);
}

int main(int argc, char **argv)
{
    set_up = argc > 1 ? argv[1][0] - '0' : 1;
    return 0;
}
