/* UEFI 2.10, "Device Path Nodes" and "Text Device Node Reference". */
#include "lib/object/device_path.h"

#include <stdio.h>

#include "lib/base/bits.h"
#include "lib/base/text.h"

#define TYPE_END   0x7FU
#define NODE_ACPI  0x0102U
#define EISA_PNP   0x41D0U
#define ANY_DEVICE 0U

/* Each has up to three numbers. The nodes that have more are shown with those that tell them apart. */
static const struct node_form {
    uint16_t type; /* with the subtype in the high byte */
    uint16_t pnp;  /* of an ACPI node */
    const char *name;
    struct {
        uint8_t offset, size;
    } fields[3];
} forms[] = {
    {0x0101, ANY_DEVICE, "Pci", {{5, 1}, {4, 1}}},
    {0x0501, ANY_DEVICE, "Ctrl", {{4, 4}}},
    {NODE_ACPI, 0x0A03, "PciRoot", {{8, 4}}},
    {NODE_ACPI, 0x0A08, "PcieRoot", {{8, 4}}},
    {NODE_ACPI, 0x0301, "Keyboard", {{8, 4}}},
    {NODE_ACPI, 0x0501, "Serial", {{8, 4}}},
    {NODE_ACPI, ANY_DEVICE, "Acpi", {{4, 4}, {8, 4}}},
    {0x0302, ANY_DEVICE, "AcpiAdr", {{4, 4}}},
    {0x0103, ANY_DEVICE, "Ata", {{4, 1}, {5, 1}, {6, 2}}},
    {0x0203, ANY_DEVICE, "Scsi", {{4, 2}, {6, 2}}},
    {0x0503, ANY_DEVICE, "USB", {{4, 1}, {5, 1}}},
    {0x0B03, ANY_DEVICE, "MAC", {{0}}},
    {0x0C03, ANY_DEVICE, "IPv4", {{0}}},
    {0x0D03, ANY_DEVICE, "IPv6", {{0}}},
    {0x0E03, ANY_DEVICE, "Uart", {{0}}},
    {0x1103, ANY_DEVICE, "Unit", {{4, 1}}},
    {0x1203, ANY_DEVICE, "Sata", {{4, 2}, {6, 2}, {8, 2}}},
    {0x1703, ANY_DEVICE, "NVMe", {{4, 4}}},
    {0x1A03, ANY_DEVICE, "SD", {{4, 1}}},
    {0x1D03, ANY_DEVICE, "eMMC", {{4, 1}}},
    {0x0104, ANY_DEVICE, "HD", {{4, 4}}},
    {0x0204, ANY_DEVICE, "CDROM", {{4, 4}}},
    {0x0401, ANY_DEVICE, "VenHw", {{4, 4}}},
    {0x0A03, ANY_DEVICE, "VenMsg", {{4, 4}}},
    {0x0304, ANY_DEVICE, "VenMedia", {{4, 4}}},
};

static const struct node_form any_node = {0, ANY_DEVICE, "Path", {{0, 1}, {1, 1}}};

static const struct node_form *form_of(struct bytes node)
{
    for (const struct node_form *form = forms; form < forms + LENGTH(forms); form++)
        if (form->type == bytes_field(node, 0, 2) &&
            (form->pnp == ANY_DEVICE || bytes_field(node, 4, 4) == ((uint32_t)form->pnp << 16 | EISA_PNP)))
            return form;
    return &any_node;
}

void device_path_format(struct bytes path, char *text, size_t capacity)
{
    struct text out = text_over(text, capacity);
    while (bytes_field(path, 0, 1) != TYPE_END) {
        const struct bytes node = bytes_part(path, 0, bytes_field(path, 2, 2));
        text_add(&out, "%s", out.length ? "/" : "");
        if (bytes_left(&node) < 4) {
            text_add(&out, "...");
            return;
        }
        const struct node_form *form = form_of(node);
        text_add(&out, "%s(", form->name);
        for (size_t i = 0; i < LENGTH(form->fields) && form->fields[i].size; i++) {
            char number[sizeof "0x" + 8];
            snprintf(number, sizeof number, "0x%X",
                     (uint32_t)bytes_field(node, form->fields[i].offset, form->fields[i].size));
            if (form->type == NODE_ACPI && form->fields[i].offset == 4 && bytes_field(node, 4, 2) == EISA_PNP)
                snprintf(number, sizeof number, "PNP%04X", (uint16_t)bytes_field(node, 6, 2));
            text_add(&out, "%s%s", i ? "," : "", number);
        }
        text_add(&out, ")");
        bytes_take(&path, bytes_left(&node));
    }
}

void guid_format(struct bytes guid, char text[GUID_TEXT_BYTES])
{
    const uint64_t rest = __builtin_bswap64(bytes_field(guid, 8, 8));
    snprintf(text, GUID_TEXT_BYTES, "%08X-%04X-%04X-%04X-%012lX", (uint32_t)bytes_field(guid, 0, 4),
             (uint16_t)bytes_field(guid, 4, 2), (uint16_t)bytes_field(guid, 6, 2), (uint16_t)(rest >> 48),
             rest & low_bits(48));
}
