#include "app/program/images.h"

#include <stdlib.h>

#include "lib/base/bits.h"
#include "lib/util/alloc.h"

static int by_function(const void *left, const void *right)
{
    const struct eh_frame_entry *a = left, *b = right;
    return (a->function > b->function) - (a->function < b->function);
}

/* gcc asks the linker for no index in a static executable. */
static void index_frames(struct code_image *image)
{
    const Elf64_Shdr *section = elf_find_named(&image->elf, ".eh_frame");
    if (!section)
        return;
    const struct code frames = {
        bytes_part(bytes_over(image->elf.bytes, image->elf.size), section->sh_offset, section->sh_size),
        image->base + section->sh_addr, sizeof(uint64_t)};
    const size_t count = eh_frame_list(frames, NULL);
    image->own_index = count ? calloc(count, sizeof *image->own_index) : NULL;
    if (!image->own_index)
        return;
    qsort(image->own_index, eh_frame_list(frames, image->own_index), sizeof *image->own_index, by_function);
    image->frames = (struct eh_frame){frames, image->own_index, count, frames.address};
}

void code_images_add(struct code_images *images, const char *name, const struct elf *elf, uintptr_t base)
{
    struct code_image image = {.elf = *elf, .base = base, .start = UINTPTR_MAX};
    for (const Elf64_Phdr *segment = elf->phdrs; segment < elf->phdrs + elf->ehdr->e_phnum; segment++) {
        if (segment->p_type == PT_LOAD) {
            image.start = min_u64(image.start, base + segment->p_vaddr);
            image.end = max_u64(image.end, base + segment->p_vaddr + segment->p_memsz);
        }
    }
    if (images->count == MAX_CODE_IMAGES || image.start >= image.end ||
        code_images_find(images, image.start) >= 0)
        return;
    const Elf64_Phdr *header = elf_find_phdr(elf, PT_GNU_EH_FRAME);
    if (header)
        image.frames =
            eh_frame_open(code_image_segment(&image, base + header->p_vaddr), base + header->p_vaddr);
    if (!image.frames.count)
        index_frames(&image);
    image.name = format_string("%s", name);
    images->items[images->count] = allocate(1, sizeof image);
    *images->items[images->count] = image;
    __atomic_store_n(&images->count, images->count + 1, __ATOMIC_RELEASE);
}

void code_images_clear(struct code_images *images)
{
    while (images->count) {
        struct code_image *image = images->items[--images->count];
        free(image->name);
        free(image->own_index);
        free(image->symbols.items);
        free(image);
    }
}

struct symbol code_image_function(struct code_image *image, uintptr_t address)
{
    if (!image->has_symbols)
        image->symbols = symbols_from_elf(&image->elf, image->base);
    image->has_symbols = true;
    const struct symbol *named = symbols_find(image->symbols, address);
    struct symbol function = {.name = ""};
    if (!named)
        eh_frame_function(&image->frames, address, &function.address, &function.size);
    return named ? *named : function;
}
