/* An application that works for 600 ms, and then goes wrong in the way that ENDING names. */
#include "tests/uefi/planted.h"

#ifndef ENDING
#define ENDING hangs_with_interrupts_off
#endif

static EFI_SYSTEM_TABLE *system;
static volatile int ready;

APART void works(void);
APART void polls(void);
APART void hangs(void);
APART void hangs_with_interrupts_off(void);
APART void hangs_at_a_raised_level(void);
APART void traps(void);
APART void resets(void);
APART void triple_faults(void);
APART void resets_by_port(void);
APART void asserts(void);
APART void calls_nowhere(void);
APART void outstays_watchdog(void);
APART void goes_deaf(void);

void works(void)
{
    spin_for(600);
}

void polls(void)
{
    while (!ready)
        ;
}

void hangs(void)
{
    polls();
}

void hangs_with_interrupts_off(void)
{
    __asm__ volatile("cli");
    polls();
}

void hangs_at_a_raised_level(void)
{
    system->BootServices->RaiseTPL(TPL_NOTIFY);
    polls();
}

void traps(void)
{
    if (!ready)
        __asm__ volatile("ud2");
}

void resets(void)
{
    system->RuntimeServices->ResetSystem(EfiResetWarm, EFI_SUCCESS, 0, NULL);
}

void triple_faults(void)
{
    static const UINT8 no_table[10];
    __asm__ volatile("cli; lidt %0; ud2" : : "m"(no_table));
}

void resets_by_port(void)
{
    __asm__ volatile("outb %b0, %w1" : : "a"(6), "d"(0xCF9));
    while (!ready)
        ;
}

void calls_nowhere(void)
{
    void (*volatile const function)(void) = (void (*)(void))0x7FFF00000000;
    function();
}

void outstays_watchdog(void)
{
    system->ConOut->OutputString(system->ConOut, (CHAR16 *)L"Last time: Kernel panic - not syncing\r\n");
    system->BootServices->SetWatchdogTimer(1, 0x10000, 0, NULL);
    polls();
}

/* As edk2's DebugAssert() does. */
void asserts(void)
{
    static const char message[] = "ASSERT [Endings] endings.c(1): ready\n";
    volatile char buffer[256];
    for (UINTN i = 0; i < sizeof message; i++)
        buffer[i] = message[i];
    while (buffer[0])
        ;
}

/* Masks the line of the profiler's timer at the I/O APIC. */
void goes_deaf(void)
{
    volatile UINT32 *const ioapic = (volatile UINT32 *)0xFEC00000;
    __asm__ volatile("cli");
    ioapic[0] = 0x14;
    ioapic[4] = 0x10000;
    polls();
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *table)
{
    (void)image;
    system = table;
    works();
    system->ConOut->OutputString(system->ConOut, (CHAR16 *)L"so far so good\r\n");
    ENDING();
    return EFI_SUCCESS;
}
