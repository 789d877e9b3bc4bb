/* UEFI 2.10, "EFI PCI I/O Protocol"; PCI Local Bus 3.0, "Configuration Space"; PCI Power Management 1.2. */
#include "boot/firmware.h"
#include "boot/uefi.h"

#define CONFIG_STATUS       0x04U
#define HAS_CAPABILITIES    BIT64(20)
#define CONFIG_CLASS        0x08U
#define CLASS_SERIAL        0x0700U
#define CONFIG_BARS         0x10U
#define BAR_IS_PORT         0x1U
#define BAR_IS_64_BITS      0x4U
#define CONFIG_CAPABILITIES 0x34U
#define MAX_CAPABILITIES    48U
#define CAPABILITY_POWER    0x01U
#define POWER_STATE         0x3U
#define WAKE_US             10000U

struct card_search {
    const struct uart_setup *setup;
    EFI_PCI_IO *card;
};

static uint32_t config_read(EFI_PCI_IO *card, uint32_t offset)
{
    uint32_t value = 0;
    card->Pci.Read(card, EfiPciIoWidthUint32, offset, 1, &value);
    return value;
}

static bool is_wanted(EFI_HANDLE handle, void *interface, void *argument)
{
    struct card_search *search = argument;
    EFI_PCI_IO *card = search->card = interface;
    UINTN segment, bus, slot, function;
    (void)handle;
    if (search->setup->pci_device == ANY_PCI_DEVICE)
        return config_read(card, CONFIG_CLASS) >> 16 == CLASS_SERIAL;
    return !EFI_ERROR(card->GetLocation(card, &segment, &bus, &slot, &function)) &&
           pci_device(segment, bus, slot, function) == search->setup->pci_device;
}

/* Puts the card in power state D0. That may reset it, so its BARs are saved and restored. */
static void power_up(EFI_PCI_IO *card)
{
    uint32_t bars[6];
    uint32_t at = config_read(card, CONFIG_STATUS) & HAS_CAPABILITIES
                      ? config_read(card, CONFIG_CAPABILITIES) & 0xFC
                      : 0;
    for (unsigned i = 0; at && i < MAX_CAPABILITIES; i++, at = config_read(card, at) >> 8 & 0xFC) {
        if ((config_read(card, at) & 0xFF) != CAPABILITY_POWER || !(config_read(card, at + 4) & POWER_STATE))
            continue;
        card->Pci.Read(card, EfiPciIoWidthUint32, CONFIG_BARS, LENGTH(bars), bars);
        card->Pci.Write(card, EfiPciIoWidthUint16, at + 4, 1, &(uint16_t){0});
        firmware_stall(WAKE_US);
        card->Pci.Write(card, EfiPciIoWidthUint32, CONFIG_BARS, LENGTH(bars), bars);
    }
}

bool firmware_enable_pci_uart(struct uart_setup *setup, struct text *error)
{
    struct card_search search = {.setup = setup};
    if (!uefi_find_handle((EFI_GUID)EFI_PCI_IO_PROTOCOL_GUID, is_wanted, &search))
        return text_fail(error, "there is no %s",
                         setup->pci_device == ANY_PCI_DEVICE ? "PCI serial card" : "such PCI device");
    EFI_PCI_IO *card = search.card;
    power_up(card);

    const uint32_t offset = CONFIG_BARS + 4 * setup->pci_bar, bar = config_read(card, offset);
    const bool is_port = bar & BAR_IS_PORT;
    uint64_t base = align_down(bar, is_port ? 4 : 16);
    if (!is_port && bar & BAR_IS_64_BITS)
        base |= (uint64_t)config_read(card, offset + 4) << 32;
    if (!base)
        return text_fail(error, "the firmware gave that BAR no address");
    if (EFI_ERROR(card->Attributes(card, EfiPciIoAttributeOperationEnable,
                                   is_port ? EFI_PCI_IO_ATTRIBUTE_IO : EFI_PCI_IO_ATTRIBUTE_MEMORY, NULL)))
        return text_fail(error, "the firmware cannot enable the card");
    setup->bus = is_port ? UART_PORT : UART_MMIO;
    setup->address += base;
    return true;
}
