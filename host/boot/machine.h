/* The QEMU machine for a boot: what it boots, the option ROM with our driver, and our ways to watch it. */
#pragma once

#include "host/boot/flash.h"

/* Descriptors that QEMU inherits. */
struct machine_files {
    int gdb, ram;
    int debug, post; /* take what the guest writes to ports 0x402 and 0x80 */
    int resets;      /* takes QEMU's log of them */
    uint64_t ram_bytes;
};

/* Refuses what cannot work, before anything is started. */
enum status machine_check(const struct settings *settings);

/* Whether the user has given it anything to boot. */
bool machine_has_medium(const struct settings *settings);

/* It waits at reset, and pauses where it would reset or power off. */
void machine_add_arguments(arguments *command, const struct settings *settings, struct flash *flash,
                           const struct machine_files *files);
