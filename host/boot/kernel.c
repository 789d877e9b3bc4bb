#include "host/boot/kernel.h"

#include <stdlib.h>
#include <string.h>

#include "host/symbols/elf_file.h"
#include "lib/base/bits.h"

#define COMPARED_BYTES  8U
#define SOUGHT_BYTES    16U
#define CONFIRMED_BYTES 256U                         /* of which a relocation may have changed a quarter */
#define TOP_2_GIB       UINT64_C(0xFFFFFFFF00000000) /* what a 32-bit file cuts off the addresses there */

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
                       const struct elf *elf, const struct elf *booted, uint64_t time_ns)
{
    struct kernel_file *file = *vector_add(&kernel->files) = allocate(1, sizeof *file);
    const struct symbols symbols = symbols_from_elf(elf, about.bias);
    *file = about;
    file->elf = *elf;
    file->debug_info = debug_info_open(about.path, elf);
    for (const Elf64_Shdr *section = elf->shdrs; section < elf->shdrs + elf->ehdr->e_shnum; section++) {
        struct bytes code = elf_file_section(elf, section);
        if (!bytes_left(&code) && booted)
            code = elf_file_code(booted, section->sh_addr, 8).bytes;
        if (!is_code(section) || bytes_left(&code) != section->sh_size ||
            (about.bias == TOP_2_GIB && section->sh_addr < BIT64(31)))
            continue;
        struct boot_image *image =
            image_map_add(&recording->map, about.bias + section->sh_addr, section->sh_size,
                          format_string("%s", basename(about.path)), time_ns);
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
    add_images(kernel, recording, about, elf, booted, 0);
    about.bias = TOP_2_GIB;
    if (about.is_32_bit)
        add_images(kernel, recording, about, elf, booted, 0);
}

enum status kernel_open(struct kernel *kernel, struct recording *recording, const struct settings *settings)
{
    struct elf booted, elf;
    const bool is_elf =
        settings->boot.kernel && elf_file_open(&booted, map_path(settings->boot.kernel), NULL);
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

static bool is_mostly(const uint8_t *code, const uint8_t *actual)
{
    unsigned same = 0;
    for (unsigned i = 0; i < CONFIRMED_BYTES; i++)
        same += code[i] == actual[i];
    return same >= CONFIRMED_BYTES / 4 * 3;
}

/* The one address at which the file has this code; else 0. */
static uint64_t find_code(const struct elf *elf, const uint8_t actual[CONFIRMED_BYTES])
{
    uint64_t found = 0;
    for (const Elf64_Shdr *section = elf->shdrs; section < elf->shdrs + elf->ehdr->e_shnum; section++) {
        const struct bytes code = is_code(section) ? elf_file_section(elf, section) : (struct bytes){0};
        for (const uint8_t *at = code.next;
             at && (at = memmem(at, (size_t)(code.end - at), actual, SOUGHT_BYTES)); at++) {
            const size_t room = (size_t)(code.end - at);
            if (room >= CONFIRMED_BYTES ? !is_mostly(at, actual) : memcmp(at, actual, room) != 0)
                continue;
            if (found)
                return 0;
            found = section->sh_addr + (uint64_t)(at - code.next);
        }
    }
    return found;
}

/* U-Boot and SeaBIOS copy themselves to the top of RAM, and Linux to a random address. */
static bool follow_move(struct kernel *kernel, struct recording *recording, struct gdb *gdb,
                        const struct snapshot *snapshot)
{
    uint64_t *unknown = &kernel->unknown[snapshot->at.ip % UNPLACED_ADDRESSES];
    uint8_t actual[CONFIRMED_BYTES];
    if (*unknown == snapshot->at.ip || !kernel->files.count ||
        gdb_read(gdb, snapshot->at.ip, actual, sizeof actual) < sizeof actual)
        return false;
    for (size_t i = 0; i < kernel->files.count; i++) {
        struct kernel_file *file = kernel->files.items[i];
        const uint64_t address = file->bias ? 0 : find_code(&file->elf, actual);
        if (!address || address == snapshot->at.ip)
            continue;
        file->has_moved = true;
        const struct kernel_file copy = {file->path, file->is_32_bit, file->was_given, true,
                                         .bias = snapshot->at.ip - address};
        add_images(kernel, recording, copy, &file->elf, NULL, snapshot->time_ns);
        return true;
    }
    *unknown = snapshot->at.ip;
    return false;
}

static bool has_code_of(const struct boot_image *image, struct gdb *gdb, uint64_t address)
{
    const struct bytes expected = image_code_at(image, address);
    uint8_t actual[COMPARED_BYTES];
    const size_t size = gdb_read(gdb, address, actual, min_u64(bytes_left(&expected), sizeof actual));
    return memcmp(actual, expected.next, size) == 0;
}

void kernel_see_sample(struct kernel *kernel, struct recording *recording, struct gdb *gdb,
                       const struct snapshot *snapshot, bool is_in_long_mode)
{
    struct boot_image *image = image_map_find(&recording->map, snapshot->at.ip, snapshot->time_ns);
    const bool is_same =
        (image && has_code_of(image, gdb, snapshot->at.ip)) || follow_move(kernel, recording, gdb, snapshot);
    image = image_map_find(&recording->map, snapshot->at.ip, snapshot->time_ns);
    if (!image)
        return;
    struct kernel_file *file = image->tables;
    file->same += is_same;
    file->different += !is_same;

    /* Multiboot loaders take only 32-bit files, so such a file may hold code of either kind. */
    const unsigned word_size = is_in_long_mode ? 8 : 4;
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
        *sample = (struct recorded_stack){sample->time_ns, sample->first + sample->depth - 1, 1, true,
                                          sample->cause};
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
        if (file->was_given && !file->has_moved)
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
