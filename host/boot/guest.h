/* The guest's code as the host sees it: firmware in its RAM and flash, or a kernel's ELF file. */
#pragma once

#include "host/boot/recording.h"
#include "host/system/files.h"

enum phase {
    PHASE_SEC,
    PHASE_PEI,
    PHASE_DXE,
    PHASE_COUNT,
};

struct guest {
    int ram_file; /* shared with QEMU */
    struct mapping ram, flash;
    uint64_t phase_began_ns[PHASE_COUNT];
    VECTOR(void *) copies;
};

/* From a physical address to the end of the RAM or flash that it is in. `context` is the guest. */
struct bytes guest_memory(const void *context, uint64_t address);

/* Sees to it that `recording` has the image that is at `address` now, if there is one. */
void guest_find_image(struct guest *guest, struct recording *recording, uint64_t address, uint64_t time_ns);

/* An image for each section of code, with its functions. */
enum status guest_add_kernel(struct recording *recording, const char *elf_path);

void guest_free(struct guest *guest);
