#include "host/boot/kernel.h"

#include <stdlib.h>
#include <string.h>

#include "host/symbols/elf_file.h"
#include "lib/base/bits.h"

#define COMPARED_BYTES 8U
#define TOP_2_GIB      UINT64_C(0xFFFFFFFF00000000) /* what a 32-bit file cuts off the addresses there */

static struct return_rule find_rule(void *tables, uint64_t address)
{
    const struct kernel_file *file = tables;
    return debug_info_rule(file->debug_info, address - file->bias);
}

static bool is_code(const Elf64_Shdr *section)
{
    return section->sh_flags & SHF_EXECINSTR && section->sh_size;
}

/* Where both files put something, they must put the same. Either may be a 32-bit copy. */
static bool differs_from(const struct elf *elf, const struct elf *booted)
{
    for (const Elf64_Shdr *section = elf->shdrs; section < elf->shdrs + elf->ehdr->e_shnum; section++) {
        for (const Elf64_Phdr *segment = booted->phdrs;
             is_code(section) && segment < booted->phdrs + booted->ehdr->e_phnum; segment++) {
            const bool is_narrow = elf->ehdr->e_machine == EM_386 || booted->ehdr->e_machine == EM_386;
            const uint64_t offset =
                (section->sh_addr - segment->p_vaddr) & (is_narrow ? UINT32_MAX : UINT64_MAX);
            const struct bytes ours = elf_file_section(elf, section);
            if (segment->p_type != PT_LOAD || offset >= segment->p_filesz || !bytes_left(&ours))
                continue;
            const void *theirs = elf_range(booted, segment->p_offset + offset, bytes_left(&ours), 1);
            if (!theirs || memcmp(theirs, ours.next, bytes_left(&ours)) != 0)
                return true;
        }
    }
    return false;
}

static void add_functions(struct boot_image *image, struct symbols symbols)
{
    for (size_t i = 0; i < symbols.count; i++) {
        const uint64_t start = symbols.items[i].address - image->address;
        if (start >= image->size)
            continue;
        if (start && !image->functions.count)
            *vector_add(&image->functions) = (struct function){0};
        *vector_add(&image->functions) =
            (struct function){.start = (uint32_t)start, .name = format_string("%s", symbols.items[i].name)};
    }
}

/* A file that holds only debug information has no code, so that comes from `booted`, which may be NULL. */
static void add_images(struct kernel *kernel, struct recording *recording, struct kernel_file about,
                       const struct elf *elf, const struct elf *booted)
{
    struct kernel_file *file = *vector_add(&kernel->files) = allocate(1, sizeof *file);
    const struct symbols symbols = symbols_from_elf(elf, about.bias);
    *file = about;
    file->debug_info = debug_info_open(about.path, elf);
    for (const Elf64_Shdr *section = elf->shdrs; section < elf->shdrs + elf->ehdr->e_shnum; section++) {
        struct bytes code = elf_file_section(elf, section);
        if (!bytes_left(&code) && booted)
            code = elf_file_code(booted, section->sh_addr, 8).bytes;
        if (!is_code(section) || bytes_left(&code) != section->sh_size ||
            (about.bias && section->sh_addr < BIT64(31)))
            continue;
        struct boot_image *image =
            image_map_add(&recording->map, about.bias + section->sh_addr, section->sh_size,
                          format_string("%s", basename(about.path)), 0);
        image->code = code;
        image->find_rule = find_rule;
        image->tables = file;
        add_functions(image, symbols);
    }
    free(symbols.items);
}

static void add_file(struct kernel *kernel, struct recording *recording, struct kernel_file about,
                     const struct elf *elf, const struct elf *booted)
{
    about.is_32_bit = elf->ehdr->e_machine == EM_386;
    add_images(kernel, recording, about, elf, booted);
    about.bias = TOP_2_GIB;
    if (about.is_32_bit)
        add_images(kernel, recording, about, elf, booted);
}

enum status kernel_open(struct kernel *kernel, struct recording *recording, const struct settings *settings)
{
    struct elf booted, elf;
    const bool is_elf = elf_file_open(&booted, map_path(settings->boot.kernel), NULL);
    if (is_elf && !settings->symbols.count)
        add_file(kernel, recording, (struct kernel_file){.path = settings->boot.kernel}, &booted, NULL);
    for (const char *const *path = settings->symbols.items; *path; path++) {
        char message[128];
        struct text error = text_over(message, sizeof message);
        if (!elf_file_open(&elf, map_path(*path), &error))
            return fail(STATUS_BAD_INPUT, "cannot use %s: %s", *path, message);
        if (is_elf && differs_from(&elf, &booted))
            return fail(STATUS_BAD_INPUT, "%s is of another build than %s", *path, settings->boot.kernel);
        add_file(kernel, recording, (struct kernel_file){.path = *path, .was_given = true}, &elf,
                 is_elf ? &booted : NULL);
    }
    return STATUS_OK;
}

void kernel_see_sample(struct recording *recording, struct gdb *gdb, const struct snapshot *snapshot)
{
    struct boot_image *image = image_map_find(&recording->map, snapshot->at.ip, snapshot->time_ns);
    if (!image)
        return;
    struct kernel_file *file = image->tables;
    const struct bytes expected = image_code_at(image, snapshot->at.ip);
    uint8_t actual[COMPARED_BYTES];
    const size_t size = gdb_read(gdb, snapshot->at.ip, actual, min_u64(bytes_left(&expected), sizeof actual));
    if (memcmp(actual, expected.next, size) == 0)
        file->same++;
    else
        file->different++;

    /* Multiboot loaders take only 32-bit files, so such a file may hold code of either kind. */
    const unsigned word_size = gdb->is_in_long_mode ? 8 : 4;
    for (size_t i = 0; file->is_32_bit && i < recording->map.images.count; i++)
        if (recording->map.images.items[i]->tables == file)
            recording->map.images.items[i]->word_size = word_size;
}

/* What is left of a stack is its innermost address. */
static void forget_images(struct recording *recording, const struct kernel_file *file)
{
    for (size_t i = 0; i < recording->samples.count; i++) {
        struct recorded_stack *sample = &recording->samples.items[i];
        struct stack_frame *innermost = &recording->frames.items[sample->first + sample->depth - 1];
        if (!innermost->image || innermost->image->tables != file)
            continue;
        *innermost = (struct stack_frame){.address = innermost->address};
        *sample = (struct recorded_stack){sample->time_ns, sample->first + sample->depth - 1, 1, true};
    }
}

/* Kernels patch their own code, but not most of it. */
enum status kernel_check(const struct kernel *kernel, struct recording *recording)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; i < kernel->files.count; i++) {
        const struct kernel_file *file = kernel->files.items[i];
        if (file->different <= file->same)
            continue;
        forget_images(recording, file);
        if (file->was_given)
            status = fail(STATUS_BAD_INPUT, "%s is of another build than the code that ran", file->path);
    }
    return status;
}

void kernel_close(struct kernel *kernel)
{
    for (size_t i = 0; i < kernel->files.count; i++) {
        debug_info_close(kernel->files.items[i]->debug_info);
        free(kernel->files.items[i]);
    }
    free(kernel->files.items);
}
