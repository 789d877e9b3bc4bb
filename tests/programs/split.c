/*
 * split LENGTH ROUNDS [cli|sti]: ROUNDS rounds of exactly LENGTH instructions, a multiple of 20, of which
 * `seventy` has 70% and `thirty` 30%, less the six instructions that main() spends on each round.
 */
#include <stdlib.h>
#include <string.h>

/* 2 * count + 1 instructions. */
#define SPIN(name)                                                                                           \
    __asm__(".globl " #name "\n.type " #name ", @function\n" #name ":\n.cfi_startproc\n"                     \
            "1: dec %rdi\njnz 1b\nret\n.cfi_endproc\n.size " #name ", . - " #name)
SPIN(seventy);
SPIN(thirty);

int main(int argc, char **argv)
{
    unsigned long length = strtoul(argv[1], NULL, 10), rounds = strtoul(argv[2], NULL, 10);
    if (argc > 3 && strcmp(argv[3], "cli") == 0)
        __asm__ volatile("cli");
    if (argc > 3 && strcmp(argv[3], "sti") == 0)
        __asm__ volatile("sti");
    __asm__ volatile("1: mov %1, %%rdi; call seventy; mov %2, %%rdi; call thirty; dec %0; jnz 1b"
                     : "+r"(rounds)
                     : "r"(length * 7 / 20 - 3), "r"(length * 3 / 20 - 1)
                     : "rdi", "memory", "cc");
    return 0;
}
