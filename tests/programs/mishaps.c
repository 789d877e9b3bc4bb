/* mishaps NAME: one of the ways in which a program goes wrong. */
#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MISHAP static __attribute__((noinline, noipa)) void

static int *volatile nowhere;
static volatile int zero, sink;

MISHAP null_write(void)
{
    *nowhere = 1;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
MISHAP overflow(void)
{
    if (!zero)
        overflow();
    sink = 1;
}

MISHAP huge_frame(void)
{
    volatile char frame[64 << 20];
    frame[zero] = 1;
    sink = frame[zero] != 0;
}

MISHAP endless(void)
{
    __asm__ volatile("cli; 1: jmp 1b");
}

MISHAP halted(void)
{
    __asm__ volatile("cli; hlt");
}

MISHAP chatter(void)
{
    for (;;)
        puts("still here");
}

MISHAP no_stack(void)
{
    __asm__ volatile("xor %esp, %esp; push %rax");
}

MISHAP divide(void)
{
    sink = sink / zero;
}

MISHAP system_call(void)
{
    __asm__ volatile("syscall" : : : "rcx", "r11");
}

MISHAP triple_fault(void)
{
    static const uint16_t no_table[5];
    __asm__ volatile("lidt %0; ud2" : : "m"(no_table));
}

MISHAP failed_assert(void)
{
    assert(zero == 1);
}

MISHAP bad_buffer(void)
{
    sink = (int)write(1, nowhere, 8);
}

MISHAP file(void)
{
    FILE *input = fopen("input.txt", "r");
    if (!input)
        exit(3);
    fclose(input);
}

/* Frame pointers that are null, non-canonical, unmapped, misaligned, circular, or at the stack's end. */
MISHAP garbage_frames(void)
{
    uintptr_t loop[2] = {(uintptr_t)loop, 0};
    const uintptr_t values[] = {
        0, 0xDEADBEEFDEADBEEF, 0x7000000000, (uintptr_t)loop + 3, (uintptr_t)loop, (uintptr_t)loop | 0xFFF};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        unsigned long count = 2000000;
        __asm__ volatile("xchg %%rbp, %1; 1: dec %0; jnz 1b; xchg %%rbp, %1"
                         : "+c"(count)
                         : "d"(values[i])
                         : "memory");
    }
}

/* 100 NMIs to itself through the x2APIC's command register, with work between them. */
MISHAP foreign_nmis(void)
{
    for (int i = 0; i < 100; i++) {
        unsigned long count = 50000;
        __asm__ volatile("wrmsr" : : "c"(0x830), "a"(0x4400), "d"(0));
        __asm__ volatile("1: dec %0; jnz 1b" : "+r"(count));
    }
}

#define ENTRY(name)                                                                                          \
    {                                                                                                        \
#name, name                                                                                          \
    }

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*happen)(void);
    } mishaps[] = {
        ENTRY(null_write),  ENTRY(overflow),       ENTRY(huge_frame),    ENTRY(endless),
        ENTRY(halted),      ENTRY(chatter),        ENTRY(no_stack),      ENTRY(divide),
        ENTRY(system_call), ENTRY(triple_fault),   ENTRY(failed_assert), ENTRY(bad_buffer),
        ENTRY(file),        ENTRY(garbage_frames), ENTRY(foreign_nmis),
    };
    puts("before");
    for (size_t i = 0; i < sizeof mishaps / sizeof *mishaps; i++)
        if (strcmp(argv[argc - 1], mishaps[i].name) == 0)
            mishaps[i].happen();
    puts("after");
    return 0;
}
