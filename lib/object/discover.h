/* Finding the image around an address that no loader told us of. */
#pragma once

#include "lib/object/pe.h"

struct memory {
    /* From `address` to the end of what can be read there; empty if nothing can. */
    struct bytes (*at)(const void *context, uint64_t address);
    const void *context;
};

struct discovery {
    uint64_t address;
    struct bytes bytes;
    char name[40]; /* empty for a PE image, whose file or volume knows better */
};

/* A PE or TE image whose header is at a multiple of `alignment`, at most `reach` bytes below `address`. */
bool discover_pe(const struct memory *memory, uint64_t address, uint64_t alignment, uint64_t reach,
                 struct discovery *found);

/* A module in GRUB's heap. */
bool discover_grub_module(const struct memory *memory, uint64_t address, struct discovery *found);

/* A Linux kernel that a boot loader copied without its headers. */
bool discover_linux(const struct memory *memory, uint64_t address, struct discovery *found);

/* True of a kernel's image, and of the boot parameters that are copied from it. */
bool discover_has_linux_header(struct bytes bytes);
