/* The firmware as the host sees it, in the guest's RAM and flash. */
#pragma once

#include "host/boot/recording.h"
#include "host/system/files.h"

#define UNKNOWN_ADDRESSES 61U

enum phase {
    PHASE_SEC,
    PHASE_PEI,
    PHASE_DXE,
    PHASE_BDS,
    PHASE_COUNT,
};

extern const char *const phase_names[PHASE_COUNT];

struct guest {
    int ram_file; /* shared with QEMU */
    struct mapping ram, flash;
    uint64_t low_ram_bytes; /* the rest lies from 4 GiB up */
    VECTOR(const struct boot_image *) in_smm;
    uint64_t phase_began_ns[PHASE_COUNT];
    struct registers call_of_bds;
    VECTOR(void *) copies;
    uint64_t unknown[UNKNOWN_ADDRESSES]; /* callers that were found to be in no image, by a hash */
};

/* From a physical address to the end of the RAM or flash that it is in. `context` is the guest. */
struct bytes guest_memory(const void *context, uint64_t address);

/* Sees to it that `recording` has the image that is at `address` now, if there is one. */
void guest_find_image(struct guest *guest, struct recording *recording, uint64_t address, uint64_t time_ns);

/* The same for a caller. A search that fails takes milliseconds, so it is not repeated. */
void guest_find_caller(struct guest *guest, struct recording *recording, uint64_t address, uint64_t time_ns);

/* Call it for each sample. */
void guest_see_stack(struct guest *guest, const struct unwinder *unwinder, uint64_t time_ns);

/* Whether that is one of the modules that run in SMM. */
bool guest_is_in_smm(const struct guest *guest, const struct boot_image *image);

void guest_free(struct guest *guest);
