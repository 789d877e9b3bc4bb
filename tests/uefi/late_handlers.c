/*
 * A driver that loads before ours, and spends 300 ms in its ReadyToBoot handler and 200 ms in its
 * ExitBootServices handler. With FSP defined it imitates a firmware that calls Intel's FSP, whose GDT is too
 * short for any interrupt gate.
 */
#include "tests/uefi/planted.h"

struct __attribute__((packed)) table_pointer {
    UINT16 limit;
    const void *base;
};

static inline __attribute__((always_inline)) void work_for(UINT64 milliseconds)
{
#ifdef FSP
    static const UINT64 gdt[1];
    struct table_pointer firmwares, own = {sizeof gdt - 1, gdt};
    UINT64 flags;
    __asm__ volatile("pushf; pop %0; cli; sgdt %1; lgdt %2" : "=&r"(flags), "=m"(firmwares) : "m"(own));
    spin_for(milliseconds);
    __asm__ volatile("lgdt %1; push %0; popf" : : "r"(flags), "m"(firmwares) : "cc");
#else
    spin_for(milliseconds);
#endif
}

static void EFIAPI ready_to_boot(EFI_EVENT event, void *context)
{
    (void)event, (void)context;
    work_for(300);
}

static void EFIAPI leaving(EFI_EVENT event, void *context)
{
    (void)event, (void)context;
    work_for(200);
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    static EFI_GUID group = READY_TO_BOOT;
    EFI_EVENT event;
    (void)image;
#ifdef FSP
    static EFI_GUID hob_list = {0x7739F24C, 0x93D7, 0x11D4, {0x9A, 0x3A, 0x00, 0x90, 0x27, 0x3F, 0xC1, 0x4D}};
    static struct {
        UINT32 header[2];
        EFI_GUID name;
        UINT32 end[2];
    } hobs = {{24 << 16 | 4},
              {0x6D86FB36, 0xBA90, 0x472C, {0xB5, 0x83, 0x3F, 0xBE, 0xD3, 0xFB, 0x20, 0x9A}},
              {8 << 16 | 0xFFFF}};
    system->BootServices->InstallConfigurationTable(&hob_list, &hobs);
#endif
    system->BootServices->CreateEvent(EVT_SIGNAL_EXIT_BOOT_SERVICES, TPL_CALLBACK, leaving, NULL, &event);
    return system->BootServices->CreateEventEx(EVT_NOTIFY_SIGNAL, TPL_CALLBACK, ready_to_boot, NULL, &group,
                                               &event);
}
