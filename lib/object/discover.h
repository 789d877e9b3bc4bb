/* Finds the image that contains an address, when no loader has reported it. */
#pragma once

#include "lib/object/pe.h"

struct memory {
    /* The readable bytes from `address` on. Empty if that address cannot be read. */
    struct bytes (*at)(const void *context, uint64_t address);
    const void *context;
};

struct discovery {
    uint64_t address;
    struct bytes bytes;
    char name[40]; /* empty for a PE image, which is named from its file or its volume */
};

/*
 * A PE or TE image whose header is at a multiple of `alignment`, at most `max_distance` bytes below
 * `address`.
 */
bool discover_pe(const struct memory *memory, uint64_t address, uint64_t alignment, uint64_t max_distance,
                 struct discovery *found);

/* A module in GRUB's heap. */
bool discover_grub_module(const struct memory *memory, uint64_t address, struct discovery *found);

/* A Linux kernel that a boot loader copied without its headers. */
bool discover_linux(const struct memory *memory, uint64_t address, struct discovery *found);

/* Whether `bytes` has Linux's setup header. Both a kernel image and its boot parameters do. */
bool discover_has_linux_header(struct bytes bytes);
