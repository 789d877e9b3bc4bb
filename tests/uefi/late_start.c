/* A driver that leaves the TSC as a warm reset after ten minutes would: it waits that long. */
#include "tests/uefi/planted.h"

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    (void)image;
    system->BootServices->SetWatchdogTimer(0, 0, 0, NULL);
    while (__builtin_ia32_rdtsc() < 600000000000)
        __asm__ volatile("hlt");
    return EFI_SUCCESS;
}
