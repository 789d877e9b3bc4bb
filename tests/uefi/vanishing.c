/*
 * A driver that loads before ours. At ReadyToBoot it loads and starts a copy of itself without going through
 * our hooks, as the DXE core does. The copy is too large for our driver to save, and is unmapped once it has
 * been unloaded. Link with /filealign:4096, so that the image in memory is also a valid file.
 */
#include "tests/uefi/planted.h"

struct cpu_protocol {
    void *others[7];
    EFI_STATUS(EFIAPI *set_attributes)(struct cpu_protocol *cpu, UINT64 base, UINT64 size, UINT64 attributes);
};

static EFI_BOOT_SERVICES unhooked;
static EFI_HANDLE self;
static volatile char ballast[3 << 20];

static EFI_LOADED_IMAGE *loaded(EFI_HANDLE image)
{
    void *interface = NULL;
    unhooked.HandleProtocol(image, &(EFI_GUID)LOADED_IMAGE_PROTOCOL, &interface);
    return interface;
}

static void EFIAPI ready_to_boot(EFI_EVENT event, void *context)
{
    static EFI_GUID guid = {0x26BACCB1, 0x6F42, 0x11D4, {0xBC, 0xE7, 0x00, 0x80, 0xC7, 0x3C, 0x88, 0x81}};
    struct cpu_protocol *cpu;
    EFI_HANDLE copy;
    (void)event, (void)context;
    unhooked.LoadImage(FALSE, self, NULL, loaded(self)->ImageBase, loaded(self)->ImageSize, &copy);
    EFI_PHYSICAL_ADDRESS base = (UINTN)loaded(copy)->ImageBase;
    UINT64 size = loaded(copy)->ImageSize;
    unhooked.StartImage(copy, NULL, NULL);
    unhooked.AllocatePages(AllocateAddress, EfiBootServicesData, size / EFI_PAGE_SIZE, &base);
    unhooked.LocateProtocol(&guid, NULL, (void **)&cpu);
    cpu->set_attributes(cpu, base, size, EFI_MEMORY_RP);
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    static EFI_GUID group = READY_TO_BOOT;
    static volatile BOOLEAN is_copy = 2; /* not 0, so that it is in the file */
    EFI_EVENT event;
    if (is_copy == TRUE) {
        /* A lower level than the handler's, so that our driver hears of this image. */
        system->BootServices->RestoreTPL(TPL_APPLICATION);
        system->BootServices->RaiseTPL(TPL_CALLBACK);
        spin_for(100);
        return EFI_ABORTED + (UINTN)ballast[0];
    }
    is_copy = TRUE;
    self = image;
    system->BootServices->CopyMem(&unhooked, system->BootServices, sizeof unhooked);
    return unhooked.CreateEventEx(EVT_NOTIFY_SIGNAL, TPL_CALLBACK, ready_to_boot, NULL, &group, &event);
}
