/* QEMU's own devices: fw_cfg brings a job's files in, and isa-debug-exit takes its status out. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct qemu_file {
    uint32_t size;
    uint16_t key;
};

/* False on any other machine. */
bool qemu_find_file(const char *name, struct qemu_file *file);

/* `memory` is identity mapped. */
bool qemu_read_file(const struct qemu_file *file, void *memory);

/* QEMU exits with 2 * status + 1. Returns if it has no such device. */
void qemu_exit(uint8_t status);
