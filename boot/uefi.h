/* GNU-EFI's types, for boot/ alone. Its libefi.a is not linked: it has a memcpy and setjmp that clash with
 * newlib's. */
#pragma once

#include <efi.h>

extern EFI_HANDLE uefi_image;
extern EFI_SYSTEM_TABLE *uefi_system;

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system);
EFI_STATUS _entry(EFI_HANDLE image, EFI_SYSTEM_TABLE *system);
