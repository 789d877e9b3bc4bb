/* What the firmware knows that explains a wait: its devices, and the services and drivers that wait for
 * others. */
#include "boot/hooks/notify.h"
#include "boot/hooks/resident.h"
#include "lib/base/bits.h"

#define BARS 6U

/* ACPI 6.5, "QWord Address Space Descriptor". */
#define QWORD_TAG     0x8AU
#define QWORD_BYTES   46U
#define QWORD_TYPE    3U
#define QWORD_MINIMUM 14U
#define QWORD_LENGTH  38U

static struct cause_finder *finder;
static VECTOR(uintptr_t) providers; /* an address in each */

static void add_bar(struct device device, const void *resources)
{
    const struct bytes range = bytes_over(resources, QWORD_BYTES);
    if (bytes_field(range, 0, 1) != QWORD_TAG)
        return;
    device.space = bytes_field(range, QWORD_TYPE, 1) ? SPACE_PORT : SPACE_MEMORY;
    device.base = bytes_field(range, QWORD_MINIMUM, 8);
    device.size = bytes_field(range, QWORD_LENGTH, 8);
    EFI_TPL before = uefi_system->BootServices->RaiseTPL(TPL_HIGH_LEVEL);
    devices_add(&finder->devices, device);
    uefi_system->BootServices->RestoreTPL(before);
}

static void on_card(EFI_HANDLE handle, void *interface)
{
    EFI_PCI_IO *card = interface;
    UINTN segment, bus, slot, function;
    uint32_t header[3];
    struct device device = {0};
    (void)handle;
    if (EFI_ERROR(card->GetLocation(card, &segment, &bus, &slot, &function)) ||
        EFI_ERROR(card->Pci.Read(card, EfiPciIoWidthUint32, 0, LENGTH(header), header)))
        return;
    devices_name_pci(device.name, (unsigned)bus, (unsigned)slot, (unsigned)function, header[0], header[2]);
    for (UINT8 bar = 0; bar < BARS; bar++) {
        void *resources;
        if (EFI_ERROR(card->GetBarAttributes(card, bar, NULL, &resources)))
            continue;
        add_bar(device, resources);
        uefi_system->BootServices->FreePool(resources);
    }
}

static void add_service(uintptr_t address, enum cause_kind kind)
{
    EFI_TPL before = uefi_system->BootServices->RaiseTPL(TPL_HIGH_LEVEL);
    *vector_add(&finder->services) = (struct waiting_service){address, kind};
    uefi_system->BootServices->RestoreTPL(before);
}

/* In both protocols, the second function reads a key. */
static void on_keyboard(EFI_HANDLE handle, void *interface)
{
    (void)handle;
    add_service(((const uintptr_t *)interface)[1], CAUSE_IDLE);
}

/* Each of these protocols begins with a function. */
static void on_provider(EFI_HANDLE handle, void *interface)
{
    (void)handle;
    EFI_TPL before = uefi_system->BootServices->RaiseTPL(TPL_HIGH_LEVEL);
    *vector_add(&providers) = *(const uintptr_t *)interface;
    uefi_system->BootServices->RestoreTPL(before);
}

void waits_watch(struct cause_finder *into)
{
    const EFI_BOOT_SERVICES *services = uefi_system->BootServices;
    finder = into;
    add_service((uintptr_t)services->Stall, CAUSE_DELAY);
    add_service((uintptr_t)services->WaitForEvent, CAUSE_IDLE);
    add_service((uintptr_t)services->CheckEvent, CAUSE_IDLE);
    notify_of_protocol((EFI_GUID)EFI_SIMPLE_TEXT_INPUT_PROTOCOL_GUID, on_keyboard);
    notify_of_protocol((EFI_GUID)EFI_SIMPLE_TEXT_INPUT_EX_PROTOCOL_GUID, on_keyboard);
    notify_of_protocol((EFI_GUID)EFI_PCI_IO_PROTOCOL_GUID, on_card);
    /* The PI specification, vol. 2: the CPU's, the metronome's and the timer's architectural protocols. */
    for (UINT32 first = 0x26BACCB1; first <= 0x26BACCB3; first++)
        notify_of_protocol(
            (EFI_GUID){first, 0x6F42, 0x11D4, {0xBC, 0xE7, 0x00, 0x80, 0xC7, 0x3C, 0x88, 0x81}}, on_provider);
}

static void give_role(struct boot_sender *sender, uintptr_t address, enum image_role role)
{
    struct boot_image *image = image_map_find(sender->map, address, STILL_LOADED - 1);
    if (image && !image->used) {
        image->role = role;
        send_image(sender, image);
    }
}

void waits_send_roles(struct boot_sender *sender)
{
    give_role(sender, finder->services.items[0].address, ROLE_CORE);
    for (size_t i = 0; i < providers.count; i++)
        give_role(sender, providers.items[i], ROLE_PROVIDER);
}
