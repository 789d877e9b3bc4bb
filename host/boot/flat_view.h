/* What QEMU has at each port and physical address just now. These need the guest stopped. */
#pragma once

#include "host/boot/gdb.h"
#include "lib/waits/devices.h"

/* Replaces `devices`. Those that every PC has keep their usual names. Returns where the RAM below 4 GiB ends.
 */
uint64_t flat_view_read(struct gdb *gdb, device_map *devices);
