#include "lib/object/discover.h"

#include <stdio.h>
#include <string.h>

#include "lib/base/bits.h"

#define PAGE 4096U

#define GRUB_SEARCH_BYTES     BIT64(21)
#define GRUB_MAX_MODULE_BYTES BIT64(20)
#define GRUB_NAME_LETTERS     "abcdefghijklmnopqrstuvwxyz0123456789_"

/* Linux's Documentation/arch/x86/boot.rst. */
#define LINUX_SYSSIZE      0x1F4U /* in units of 16 bytes */
#define LINUX_MAGIC_AT     0x202U
#define LINUX_MAGIC        0x53726448U /* "HdrS" */
#define LINUX_CODE32_START 0x214U

static bool found_at(const struct memory *memory, uint64_t start, uint64_t size, struct discovery *found)
{
    *found = (struct discovery){.address = start};
    found->bytes = bytes_part(memory->at(memory->context, start), 0, size);
    return !found->bytes.overrun;
}

bool discover_pe(const struct memory *memory, uint64_t address, uint64_t alignment, uint64_t max_distance,
                 struct discovery *found)
{
    for (uint64_t start = align_down(address, alignment); address - start < max_distance;
         start -= alignment) {
        struct bytes bytes = memory->at(memory->context, start);
        struct pe pe;
        if (bytes_left(&bytes) < 2)
            return false;
        if (pe_has_magic(bytes.next) && pe_parse(&pe, bytes.next, bytes_left(&bytes), PE_LOADED, NULL) &&
            address - start < pe.image_size - pe.stripped)
            return found_at(memory, start, pe.image_size - pe.stripped, found);
    }
    return false;
}

static bool read_grub_name(const struct memory *memory, uint64_t pointer_at, struct discovery *found)
{
    uint64_t pointer = bytes_field(memory->at(memory->context, pointer_at), 0, 8);
    struct bytes text = memory->at(memory->context, pointer);
    char name[32] = "";
    if (bytes_left(&text) >= sizeof name)
        memcpy(name, text.next, sizeof name - 1);
    if (!*name || name[strspn(name, GRUB_NAME_LETTERS)])
        return false;
    snprintf(found->name, sizeof found->name, "%s.mod", name);
    return true;
}

/*
 * Searches the heap around `address` for the module's struct grub_dl. That begins with a pointer to the name,
 * and has the base and size at offset 64, or at 72 in versions with a 64-bit reference count.
 */
bool discover_grub_module(const struct memory *memory, uint64_t address, struct discovery *found)
{
    const uint64_t first = align_down(address - min_u64(address, GRUB_SEARCH_BYTES), PAGE);
    for (uint64_t page = first; page < address + GRUB_SEARCH_BYTES; page += PAGE) {
        struct bytes bytes = memory->at(memory->context, page);
        const size_t limit = min_u64(bytes_left(&bytes), PAGE + 8);
        for (size_t at = 0; at + 16 <= limit; at += 8) {
            uint64_t range[2];
            memcpy(range, bytes.next + at, sizeof range);
            if (address - range[0] < range[1] && range[1] < GRUB_MAX_MODULE_BYTES &&
                found_at(memory, range[0], range[1], found) &&
                (read_grub_name(memory, page + at - 72, found) ||
                 read_grub_name(memory, page + at - 64, found)))
                return true;
        }
    }
    return false;
}

bool discover_has_linux_header(struct bytes bytes)
{
    return bytes_left(&bytes) && bytes_field(bytes, LINUX_MAGIC_AT, 4) == LINUX_MAGIC;
}

/* Searches for the boot parameters, which start on a page boundary and give the kernel's address and size. */
bool discover_linux(const struct memory *memory, uint64_t address, struct discovery *found)
{
    for (uint64_t page = PAGE; page < BIT64(32); page += PAGE) {
        struct bytes parameters = memory->at(memory->context, page);
        if (!discover_has_linux_header(parameters))
            continue;
        uint64_t start = bytes_field(parameters, LINUX_CODE32_START, 4);
        uint64_t size = 16 * bytes_field(parameters, LINUX_SYSSIZE, 4);
        if (address - start < size && found_at(memory, start, size, found)) {
            strcpy(found->name, "Linux");
            return true;
        }
    }
    return false;
}
