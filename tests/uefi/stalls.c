/* An application that stalls for STALL_MS, and returns STATUS. */
#include "tests/uefi/planted.h"

#ifndef STALL_MS
#define STALL_MS 700
#endif
#ifndef STATUS
#define STATUS EFI_SUCCESS
#endif

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    (void)image;
    system->BootServices->Stall((UINTN)1000 * STALL_MS);
    system->ConOut->OutputString(system->ConOut, (CHAR16 *)L"has stalled\r\n");
    __asm__ volatile("outb %b0, $0x80" : : "a"(0xA5));
    system->BootServices->Stall(50000);
    return STATUS;
}
