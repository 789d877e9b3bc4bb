/* QEMU's own devices. Only qemu_find_file() may be called on a machine that might not be QEMU. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct qemu_file {
    uint32_t size;
    uint16_t key;
};

/* Looks a file up in fw_cfg. False if it is not there, or this is not QEMU. */
bool qemu_find_file(const char *name, struct qemu_file *file);

/* `memory` is identity mapped. */
bool qemu_read_file(const struct qemu_file *file, void *memory);

/* QEMU exits with 2 * status + 1. Returns if it has no such device. */
void qemu_exit(uint8_t status);

/* Enables the memory of the ivshmem device in that slot of bus 0, and returns its physical address, or 0. */
uint64_t qemu_shared_memory(unsigned slot);

/*
 * The firmware leaves these two running. With -icount sleep=off, QEMU jumps from one timer to the next while
 * the guest is halted, which takes a whole core of the host's and makes emulated time depend on the wait.
 */
void qemu_stop_pit(void);
void qemu_stop_rtc(void);

/* With pvpanic and -action panic=pause, returns when the host resumes the machine, or a snapshot of it. */
void qemu_pause(void);

/* The same, until the host has set `*flag`. Meanwhile it finds `sign` in R11 and `address` in RDI. */
void qemu_pause_until(const volatile bool *flag, uint64_t sign, void *address);
