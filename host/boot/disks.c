#include "host/boot/disks.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/symbols/candidate.h"
#include "lib/base/bits.h"

#define BUS_OPTION ",bus="

static const struct bus {
    const char *name;
    const char *controller; /* NULL if the device is on PCI itself */
    const char *device;
} buses[] = {
    {"virtio", NULL, "virtio-blk-pci"},     {"cdrom", "ich9-ahci", "ide-cd"},
    {"nvme", NULL, "nvme,serial=bareperf"}, {"ahci", "ich9-ahci", "ide-hd"},
    {"usb", "qemu-xhci", "usb-storage"},
};

static const struct bus *const virtio = &buses[0], *const cdrom = &buses[1];

/* NULL if it has none. A file's own name may look like one. */
static const char *bus_option(const char *argument)
{
    const char *comma = strrchr(argument, ',');
    return comma && strncasecmp(comma, BUS_OPTION, strlen(BUS_OPTION)) == 0 && access(argument, F_OK) != 0
               ? comma
               : NULL;
}

char *disk_argument_path(const char *argument)
{
    const char *option = bus_option(argument);
    return format_string("%.*s", (int)(option ? (size_t)(option - argument) : strlen(argument)), argument);
}

/* NULL if there is no such bus. */
static const struct bus *bus_of(const char *argument)
{
    const char *option = bus_option(argument);
    if (!option)
        return has_extension(argument, ".iso") ? cdrom : virtio;
    for (const struct bus *bus = buses; bus < buses + LENGTH(buses); bus++)
        if (strcasecmp(option + strlen(BUS_OPTION), bus->name) == 0)
            return bus;
    return NULL;
}

enum status disks_check(const struct texts *disks)
{
    for (const char *const *disk = disks->items; *disk; disk++)
        if (!bus_of(*disk))
            return fail(STATUS_BAD_INPUT, "there is no bus '%s'; choose virtio, nvme, ahci, usb or cdrom",
                        bus_option(*disk) + strlen(BUS_OPTION));
    return STATUS_OK;
}

/* The name decides the format, as a guest could write any header into a raw disk. A qcow2 file goes by its
 * path, to which that of its backing file may be relative. In QEMU's options a comma is written twice. */
static char *file_options(const char *path)
{
    if (!has_extension(path, ".qcow2"))
        return format_string("format=raw,file=/proc/self/fd/%d", open(path, O_RDONLY));
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fprintf(out, "format=qcow2,file=%s", *path == '/' ? "" : "./");
    for (; *path; path++)
        fprintf(out, "%c%s", *path, *path == ',' ? "," : "");
    fclose(out);
    return text;
}

void disks_add_arguments(arguments *command, const struct texts *disks)
{
    for (unsigned i = 0; i < disks->count; i++) {
        const struct bus *bus = bus_of(disks->items[i]);
        char *path = disk_argument_path(disks->items[i]), *file = file_options(path);
        arguments_add(command, "-drive");
        arguments_add(command, "if=none,id=disk%u,%s,%s", i, bus == cdrom ? "media=cdrom" : "snapshot=on",
                      file);
        if (bus->controller) {
            arguments_add(command, "-device");
            arguments_add(command, "%s,id=controller%u", bus->controller, i);
        }
        char where[32] = "", order[32] = "";
        if (bus->controller)
            snprintf(where, sizeof where, ",bus=controller%u.0", i);
        /* An order also keeps the firmware from starting the drivers of other devices. */
        if (disks->count > 1)
            snprintf(order, sizeof order, ",bootindex=%u", i + 1);
        arguments_add(command, "-device");
        arguments_add(command, "%s,drive=disk%u%s%s", bus->device, i, where, order);
        free(file);
        free(path);
    }
}
