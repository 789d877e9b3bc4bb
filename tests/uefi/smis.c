/* Raises 200 software SMIs inside a region. */
#include "tests/uefi/planted.h"

#include "include/bareperf_protocol.h"

APART void pokes(void);

void pokes(void)
{
    for (int i = 0; i < 200; i++)
        __asm__ volatile("outb %%al, $0xb2" : : "a"(0x77));
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    struct bareperf_protocol *profiler;
    (void)image;
    if (system->BootServices->LocateProtocol(&(EFI_GUID)BAREPERF_PROTOCOL_GUID, NULL, (void **)&profiler))
        return EFI_NOT_FOUND;
    void *region = profiler->begin("smis");
    pokes();
    profiler->end(region);
    return EFI_SUCCESS;
}
