/*
 * Each function has one true caller, and a frame that it leaves mostly unwritten, where the calls before it
 * have left return addresses to mislead a search.
 */
#include "tests/uefi/planted.h"

APART void litter(int depth);
APART void leaf_of_direct(void);
APART void leaf_of_pointer(void);
APART void direct(void);
APART void by_pointer(void);
APART void outer(void);

static void (*volatile pointer)(void) = leaf_of_pointer;
static void (*volatile litter_again)(int) = litter;

void litter(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth % 2)
        litter(depth - 1);
    else if (depth)
        litter_again(depth - 1);
}

void leaf_of_direct(void)
{
    volatile char unwritten[300];
    unwritten[0] = 0;
    spin_for(3);
}

void leaf_of_pointer(void)
{
    volatile char unwritten[500];
    unwritten[0] = 0;
    spin_for(2);
}

void direct(void)
{
    litter(20);
    leaf_of_direct();
}

void by_pointer(void)
{
    litter(20);
    pointer();
}

void outer(void)
{
    for (volatile int i = 0; i < 100; i++) {
        direct();
        by_pointer();
    }
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    (void)image, (void)system;
    outer();
    return EFI_SUCCESS;
}
