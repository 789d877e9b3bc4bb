/* The output of the monitor's `info mtree -f`: QEMU's system/memory.c. */
#include "host/boot/flat_view.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/bits.h"

#define RAM_NAME     "ram" /* as machine.c calls it */
#define UNUSED_PORTS "io"

static void add_region(device_map *devices, struct device device)
{
    const struct device *usual =
        devices_find(&(device_map){0}, (struct access){device.space, false, device.base});
    if ((usual && !devices_is_window(usual)) || strcmp(device.name, UNUSED_PORTS) == 0)
        return;
    device.is_clock = strcmp(device.name, "acpi-tmr") == 0;
    if (device.is_clock || strcmp(device.name, "pcie-mmcfg-mmio") == 0)
        snprintf(device.name, sizeof device.name, "%s",
                 device.is_clock ? "ACPI's timer" : "PCI configuration");
    devices_add(devices, device);
}

uint64_t flat_view_read(struct gdb *gdb, device_map *devices)
{
    char *text = gdb_monitor(gdb, "info mtree -f"), *rest = text;
    enum space space = SPACE_NONE;
    uint64_t ram_end = 0;
    devices->count = 0;
    for (char *line; (line = strsep(&rest, "\n"));) {
        space = strstr(line, "FlatView")        ? SPACE_NONE
                : strstr(line, "AS \"I/O\"")    ? SPACE_PORT
                : strstr(line, "AS \"memory\"") ? SPACE_MEMORY
                                                : space;
        char *end;
        struct device device = {.space = space, .base = strtoull(line, &end, 16)};
        const char *name = strstr(line, "): ");
        if (!space || *end != '-' || !name)
            continue;
        device.size = strtoull(end + 1, NULL, 16) + 1 - device.base;
        name += strlen("): ");
        snprintf(device.name, sizeof device.name, "%.*s", (int)strcspn(name, " \r"), name);
        if (strcmp(device.name, RAM_NAME) == 0 && device.base < BIT64(32))
            ram_end = max_u64(ram_end, device.base + device.size);
        else if (strcmp(device.name, RAM_NAME) != 0 && !strstr(line, ", rom)"))
            add_region(devices, device);
    }
    free(text);
    return ram_end;
}
