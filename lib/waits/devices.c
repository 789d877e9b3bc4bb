/*
 * Intel's ICH9 datasheet, "Register and Memory Mapping"; ACPI 6.5, "Fixed ACPI Description Table"; the PCI
 * Firmware Specification, "MCFG Table Description"; the PCI Code and ID Assignment Specification.
 */
#include "lib/waits/devices.h"

#include <stdio.h>
#include <string.h>

#include "lib/base/bits.h"

#define WINDOW       "chipset"
#define HPET_COUNTER 0xF0U
#define FIRST_MCFG   44U
#define MCFG_BYTES   16U
#define BUS_BYTES    BIT64(20)

/* A later row hides an earlier one. */
static const struct device legacy[] = {
    {SPACE_PORT, 0x20, 2, "8259 interrupt controller", false},
    {SPACE_PORT, 0x2E, 2, "Super I/O", false},
    {SPACE_PORT, 0x40, 4, "8254 timer", true},
    {SPACE_PORT, 0x4E, 2, "Super I/O", false},
    {SPACE_PORT, 0x60, 5, "keyboard controller", false},
    {SPACE_PORT, 0x61, 1, "8254 timer", true},
    {SPACE_PORT, 0x62, 1, "embedded controller", false},
    {SPACE_PORT, 0x66, 1, "embedded controller", false},
    {SPACE_PORT, 0x70, 8, "RTC and CMOS", false},
    {SPACE_PORT, 0x80, 1, "POST code", false},
    {SPACE_PORT, 0xA0, 2, "8259 interrupt controller", false},
    {SPACE_PORT, 0xB2, 2, SMI_COMMAND, false},
    {SPACE_PORT, 0x170, 8, "IDE", false},
    {SPACE_PORT, 0x1F0, 8, "IDE", false},
    {SPACE_PORT, 0x2E8, 8, "COM4", false},
    {SPACE_PORT, 0x2F8, 8, "COM2", false},
    {SPACE_PORT, 0x376, 1, "IDE", false},
    {SPACE_PORT, 0x3B0, 0x30, "VGA", false},
    {SPACE_PORT, 0x3E8, 8, "COM3", false},
    {SPACE_PORT, 0x3F0, 6, "floppy controller", false},
    {SPACE_PORT, 0x3F6, 1, "IDE", false},
    {SPACE_PORT, 0x3F8, 8, "COM1", false},
    {SPACE_PORT, 0xCF8, 8, "PCI configuration", false},
    {SPACE_MEMORY, 0xA0000, 0x20000, "VGA", false},
    {SPACE_MEMORY, 0xFC000000, 0x3000000, WINDOW, false},
    {SPACE_MEMORY, 0xFEC00000, 0x1000, "I/O APIC", false},
    {SPACE_MEMORY, 0xFED00000, 0x400, "HPET", true},
    {SPACE_MEMORY, 0xFED40000, 0x5000, "TPM", false},
    {SPACE_MEMORY, 0xFEE00000, 0x1000, "local APIC", false},
    {SPACE_MEMORY, 0xFEE00380, 0x70, "local APIC's timer", true},
    {SPACE_MEMORY, 0xFF000000, 0x1000000, "flash", false},
};

void devices_add(device_map *map, struct device device)
{
    if (device.base && device.size)
        *vector_add(map) = device;
}

void devices_add_from_acpi(device_map *map, struct bytes fadt, struct bytes mcfg, uint64_t hpet)
{
    /* `base` is the offset of the field that holds the port. */
    static const struct device fields[] = {
        {SPACE_PORT, 48, 1, SMI_COMMAND, false},
        {SPACE_PORT, 56, 4, "ACPI's events", false},
        {SPACE_PORT, 64, 2, "ACPI's control", false},
        {SPACE_PORT, 76, 4, "ACPI's timer", true},
    };
    for (size_t i = 0; i < LENGTH(fields); i++) {
        struct device device = fields[i];
        device.base = bytes_field(fadt, device.base, 4);
        devices_add(map, device);
    }
    for (size_t at = FIRST_MCFG; at + MCFG_BYTES <= bytes_left(&mcfg); at += MCFG_BYTES) {
        const uint64_t first = bytes_field(mcfg, at + 10, 1), last = bytes_field(mcfg, at + 11, 1);
        devices_add(map, (struct device){SPACE_MEMORY, bytes_field(mcfg, at, 8) + first * BUS_BYTES,
                                         (max_u64(last, first) + 1 - first) * BUS_BYTES, "PCI configuration",
                                         false});
    }
    if (hpet)
        devices_add(map, (struct device){SPACE_MEMORY, hpet + HPET_COUNTER, 8, "HPET", true});
}

void devices_name_pci(char name[DEVICE_NAME_BYTES], unsigned bus, unsigned slot, unsigned function,
                      uint32_t id, uint32_t class)
{
    static const struct {
        uint16_t code, mask;
        const char *name;
    } classes[] = {
        {0x0106, 0xFFFF, "SATA controller"}, {0x0108, 0xFFFF, "NVMe drive"},
        {0x0100, 0xFF00, "storage"},         {0x0200, 0xFF00, "network card"},
        {0x0300, 0xFF00, "display"},         {0x0600, 0xFF00, "bridge"},
        {0x0700, 0xFFFF, "serial port"},     {0x0805, 0xFFFF, "SD controller"},
        {0x0C03, 0xFFFF, "USB controller"},  {0x0C05, 0xFFFF, "SMBus"},
        {0x0000, 0x0000, "device"},
    };
    size_t i = 0;
    while ((class >> 16 & classes[i].mask) != classes[i].code)
        i++;
    snprintf(name, DEVICE_NAME_BYTES, "PCI %02x:%02x.%x, %s %04x:%04x", bus & 0xFF, slot & 0x1F, function & 7,
             classes[i].name, id & 0xFFFF, id >> 16);
}

static const struct device *find_last(const struct device *devices, size_t count, struct access access)
{
    while (count--)
        if (devices[count].space == access.space &&
            access.address - devices[count].base < devices[count].size)
            return &devices[count];
    return NULL;
}

const struct device *devices_find(const device_map *map, struct access access)
{
    const struct device *device = find_last(map->items, map->count, access);
    return device ? device : find_last(legacy, LENGTH(legacy), access);
}

bool devices_is_window(const struct device *device)
{
    return strcmp(device->name, WINDOW) == 0;
}
