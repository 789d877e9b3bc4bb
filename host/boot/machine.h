/* The QEMU machine for a boot: its firmware, what it boots, and the option ROM with our driver. */
#pragma once

#include "host/system/process.h"
#include "lib/job/settings.h"

/* NULL with --kernel, which QEMU's own BIOS starts. */
const char *machine_firmware(const struct settings *settings);

/* Refuses what cannot work, before anything is started. */
enum status machine_check(const struct settings *settings);

/* It waits at reset, with its gdb stub on `gdb_socket` and its RAM in `ram_file`. */
void machine_add_arguments(arguments *command, const struct settings *settings, int gdb_socket, int ram_file,
                           uint64_t ram_bytes);
