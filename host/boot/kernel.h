/* The code of a kernel, or of a firmware with no volumes, that is sampled from outside, as ELF files give it.
 */
#pragma once

#include "host/boot/gdb.h"
#include "host/boot/recording.h"
#include "host/symbols/debug_info.h"
#include "lib/job/settings.h"

#define UNPLACED_ADDRESSES 1021U

struct kernel_file {
    const char *path;
    bool is_32_bit, was_given; /* as --symbols */
    bool has_moved; /* it is a copy, or another is a copy of it, that the guest has put elsewhere */
    struct elf elf;
    uint64_t bias; /* an address in the guest, minus that address in the file */
    struct debug_info *debug_info;
    uint64_t same, different; /* samples, by whether the guest's memory had the file's code */
};

/* Starts out zeroed. */
struct kernel {
    VECTOR(struct kernel_file *) files;
    uint64_t unknown[UNPLACED_ADDRESSES]; /* those whose code is in no file, by a hash */
};

/*
 * Adds an image for each section of code in the --symbols files, or if there are none in the kernel itself.
 * Refuses a file whose code differs from the kernel's.
 */
enum status kernel_open(struct kernel *kernel, struct recording *recording, const struct settings *settings);

/* Call it for each sample, with the guest stopped and `gdb` reading virtual addresses. It finds code that has
 * moved. */
void kernel_see_sample(struct kernel *kernel, struct recording *recording, struct gdb *gdb,
                       const struct snapshot *snapshot, bool is_in_long_mode);

/* Takes a file's images out of the samples if the guest ran other code there. */
enum status kernel_check(const struct kernel *kernel, struct recording *recording);

void kernel_close(struct kernel *kernel);
