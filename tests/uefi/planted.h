/* For the UEFI programs that the boot tests profile. The tests build them with clang and lld-link. */
#pragma once

#include <efi.h>

#undef __attribute__ /* which GNU-EFI defines away for this target */

#define APART __attribute__((noinline, disable_tail_calls))

#define READY_TO_BOOT                                                                                        \
    {                                                                                                        \
        0x7CE88FB3, 0x4BD7, 0x4679,                                                                          \
        {                                                                                                    \
            0x87, 0xA8, 0xA8, 0xD8, 0xDE, 0xE5, 0x0D, 0x2B                                                   \
        }                                                                                                    \
    }

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system);

/* Under -icount the TSC counts nanoseconds. */
static inline __attribute__((always_inline)) void spin_for(UINT64 milliseconds)
{
    for (UINT64 end = __builtin_ia32_rdtsc() + milliseconds * 1000000; __builtin_ia32_rdtsc() < end;)
        for (volatile int i = 0; i < 100; i++)
            ;
}
