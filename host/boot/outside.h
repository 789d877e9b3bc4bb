/* Sampling a QEMU guest from outside, by stopping it. It notices nothing, as its clocks stop too. */
#pragma once

#include "host/boot/gdb.h"
#include "host/boot/guest.h"
#include "host/boot/kernel.h"
#include "lib/profile/read.h"

struct outside {
    struct gdb gdb;
    struct guest guest;
    struct kernel kernel;
    struct recording recording;
    bool is_kernel; /* it has page tables of its own, and an ELF file in place of volumes */

    uint64_t now_ns;   /* the guest's, at the last sample */
    uint64_t pause_ns; /* the host's, until the next */
    uint64_t tick_fs, last_ticks;
};

/* These take and leave the guest running, but that it is still at reset for the first. False if the machine
 * has no clock for us, or has gone. */
bool outside_begin(struct outside *outside);
bool outside_sample(struct outside *outside);
void outside_end(struct outside *outside);

/* Appends the samples to `log`: as more of the driver's run that `reader` has read, or else as a run. The
 * last two may be NULL. */
void outside_send(struct outside *outside, const struct capture_reader *reader, int log, const char *emulator,
                  const char *failure);
