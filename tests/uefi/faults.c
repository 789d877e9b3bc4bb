/* An application that wastes known times in known ways, within a region of bareperf's protocol. */
#include "include/bareperf_protocol.h"
#include "tests/uefi/planted.h"

static EFI_BOOT_SERVICES *services;

APART void stalls(void);
APART void spins_at_high_level(void);
APART void halts(void);

void stalls(void)
{
    services->Stall(700000);
}

void spins_at_high_level(void)
{
    EFI_TPL before = services->RaiseTPL(TPL_HIGH_LEVEL);
    /* edk2's interrupt handler keeps data below RSP, so a sample must not touch that. */
    __asm__ volatile("movq $12345, -32(%rsp)");
    spin_for(300);
    __asm__ volatile("cmpq $12345, -32(%%rsp); jne ." : : : "cc");
    services->RestoreTPL(before);
}

void halts(void)
{
    for (UINT64 end = __builtin_ia32_rdtsc() + 500000000; __builtin_ia32_rdtsc() < end;)
        __asm__ volatile("hlt");
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    struct bareperf_protocol *bareperf;
    (void)image;
    services = system->BootServices;
    if (EFI_ERROR(services->LocateProtocol(&(EFI_GUID)BAREPERF_PROTOCOL_GUID, NULL, (void **)&bareperf)))
        return EFI_NOT_FOUND;
    system->ConOut->OutputString(system->ConOut, (CHAR16 *)L"wasting time\r\n");

    void *region = bareperf->begin("busy waits");
    stalls();
    spins_at_high_level();
    bareperf->end(region);
    bareperf->mark("about to halt");
    halts();
    return EFI_SUCCESS;
}
