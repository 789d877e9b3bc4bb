/* phases N: 2 N instructions in each of three functions, one after another. */
#include <stdlib.h>

#define PHASE(name)                                                                                          \
    static __attribute__((noinline, noipa)) void name(unsigned long count)                                   \
    {                                                                                                        \
        __asm__ volatile("1: .rept 14; nop; .endr; sub $8, %0; jg 1b" : "+r"(count));                        \
    }
PHASE(early)
PHASE(middle)
PHASE(late)

int main(int argc, char **argv)
{
    unsigned long count = strtoul(argv[argc - 1], NULL, 10);
    early(count);
    middle(count);
    late(count);
    return 0;
}
