/* The ELF files whose code a program has in its memory: the executable, and then any libraries. */
#pragma once

#include "lib/code/eh_frame.h"
#include "lib/object/symbols.h"

#define MAX_CODE_IMAGES 1024U

struct code_image {
    char *name;
    struct elf elf;
    uintptr_t base;       /* an address in memory, minus that address in the file */
    uintptr_t start, end; /* in memory */
    struct eh_frame frames;
    struct eh_frame_entry *own_index; /* if the linker has made none */
    struct symbols symbols;           /* once code_image_function() has been called */
    bool has_symbols;
};

/* Starts out zeroed. An image stays until the list is cleared, so an NMI may look while one is being added.
 */
struct code_images {
    struct code_image *items[MAX_CODE_IMAGES];
    unsigned count;
};

/* The file's bytes must last. Does nothing if the list is full, or has code at those addresses. */
void code_images_add(struct code_images *images, const char *name, const struct elf *elf, uintptr_t base);
void code_images_clear(struct code_images *images);

/* Context: any, including NMI. The index of the image that holds `address`, or -1. */
static inline int code_images_find(const struct code_images *images, uintptr_t address)
{
    const int count =
        (int)__atomic_load_n(&images->count, __ATOMIC_ACQUIRE); /* pairs with code_images_add() */
    for (int i = 0; i < count; i++)
        if (address >= images->items[i]->start && address < images->items[i]->end)
            return i;
    return -1;
}

/* Context: any. The segment that holds `address`, as the file has it; empty if there is none. */
static inline struct code code_image_segment(const struct code_image *image, uintptr_t address)
{
    const Elf64_Phdr *segment = elf_find_load(&image->elf, address - image->base);
    if (!segment)
        return (struct code){0};
    return (struct code){
        bytes_part(bytes_over(image->elf.bytes, image->elf.size), segment->p_offset, segment->p_filesz),
        image->base + segment->p_vaddr, sizeof(uint64_t)};
}

/* Its name is empty if only the unwind table knows it, and its size is 0 if nothing does. */
struct symbol code_image_function(struct code_image *image, uintptr_t address);
