/* What lives at a port or a physical address. */
#pragma once

#include "lib/base/bytes.h"
#include "lib/util/alloc.h"
#include "lib/wire/format.h"

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that reads best in a table */
struct device {
    enum space space;
    uint64_t base, size;
    char name[DEVICE_NAME_BYTES];
    bool is_clock;
};

/* Starts out zeroed, and then knows the devices that every PC has. */
typedef VECTOR(struct device) device_map;

/* It hides any that was there before. An empty range, or one at 0, is left out. */
void devices_add(device_map *map, struct device device);

/* Those of ACPI's FADT, MCFG and HPET table. Any may be missing. */
void devices_add_from_acpi(device_map *map, struct bytes fadt, struct bytes mcfg, uint64_t hpet);

/* "PCI 00:14.0, USB controller 8086:a12f". `id` and `class` are the words at 0 and 8 of its configuration. */
void devices_name_pci(char name[DEVICE_NAME_BYTES], unsigned bus, unsigned slot, unsigned function,
                      uint32_t id, uint32_t class);

/* NULL if nothing is known to be there. */
const struct device *devices_find(const device_map *map, struct access access);

/* Whether it is only a range in which devices usually lie. */
bool devices_is_window(const struct device *device);

#define SMI_COMMAND "SMI command"
