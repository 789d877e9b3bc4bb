/* The psABI's "Process Initialization", and getauxval(3). */
#include "app/linux/exec.h"

#include <stdlib.h>
#include <string.h>

#include "app/linux/access.h"
#include "app/linux/identity.h"
#include "app/linux/lookup.h"
#include "app/linux/memory.h"
#include "app/linux/signals.h"
#include "arch/x86/core/access.h"
#include "arch/x86/core/cpuid_bits.h"
#include "lib/base/random.h"
#include "runtime/machine.h"

#define PIE_BASE          UINT64_C(0x555555554000)
#define STACK_GAP_BYTES   BIT64(27) /* at least this much lies between the stack's end and the mappings */
#define MAX_STACK_BYTES   BIT64(36)
#define FIRST_STACK_BYTES BIT64(23) /* only this much of it gets pages beforehand */
#define MAX_ALIGNMENT     BIT64(30)

#define AT_MINSIGSTKSZ 51U

struct loaded {
    struct elf elf;
    uintptr_t base, start, end;
};

static bool open_elf(struct elf *elf, const struct inode *node)
{
    return node->kind == NODE_FILE && !node->is_changed &&
           elf_open(elf, node->original, node->original_size) && elf->ehdr->e_machine == EM_X86_64 &&
           (elf->ehdr->e_type == ET_EXEC || elf->ehdr->e_type == ET_DYN);
}

/* Finds the addresses that the file gives its segments. False if they make no sense. */
static bool measure(struct loaded *loaded, uint64_t *alignment)
{
    const struct elf *elf = &loaded->elf;
    loaded->start = UINTPTR_MAX;
    loaded->end = 0;
    for (const Elf64_Phdr *segment = elf->phdrs; segment < elf->phdrs + elf->ehdr->e_phnum; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_vaddr > SPACE_END || segment->p_memsz > SPACE_END ||
            segment->p_filesz > segment->p_memsz ||
            (segment->p_filesz && (!elf_range(elf, segment->p_offset, segment->p_filesz, 1) ||
                                   (segment->p_vaddr - segment->p_offset) % PAGE_BYTES)))
            return false;
        loaded->start = min_u64(loaded->start, align_down(segment->p_vaddr, PAGE_BYTES));
        loaded->end = max_u64(loaded->end, align_up(segment->p_vaddr + segment->p_memsz, PAGE_BYTES));
        if (bit_count(segment->p_align) == 1 && segment->p_align <= MAX_ALIGNMENT)
            *alignment = max_u64(*alignment, segment->p_align);
    }
    return loaded->start < loaded->end;
}

uintptr_t exec_low_end(const struct inode *program)
{
    struct loaded loaded;
    return open_elf(&loaded.elf, program) && loaded.elf.ehdr->e_type == ET_EXEC &&
                   measure(&loaded, &(uint64_t){PAGE_BYTES}) && loaded.start < BIT64(39)
               ? loaded.end
               : 0;
}

static bool map_segment(struct inode *node, const Elf64_Phdr *segment, uintptr_t base)
{
    static const char zeros[PAGE_BYTES];
    const uintptr_t start = base + segment->p_vaddr, data_end = start + segment->p_filesz;
    const unsigned protection = (segment->p_flags & PF_R ? PROT_READ : 0U) |
                                (segment->p_flags & PF_W ? PROT_WRITE : 0U) |
                                (segment->p_flags & PF_X ? PROT_EXEC : 0U);
    const struct area data = {.start = align_down(start, PAGE_BYTES),
                              .end = align_up(data_end, PAGE_BYTES),
                              .node = node,
                              .offset = align_down(segment->p_offset, PAGE_BYTES),
                              .protection = protection};
    const struct area rest = {.start = segment->p_filesz ? data.end : data.start,
                              .end = align_up(start + segment->p_memsz, PAGE_BYTES),
                              .protection = protection};
    if (segment->p_filesz && !memory_map(data))
        return false;
    /* As on Linux, that fails harmlessly in a segment that cannot be written. */
    if (segment->p_filesz && segment->p_memsz > segment->p_filesz)
        user_write(data_end, zeros, data.end - data_end);
    return rest.start >= rest.end || memory_map(rest);
}

static enum status load(struct loaded *loaded, struct inode *node, const char *name)
{
    const struct elf *elf = &loaded->elf;
    uint64_t alignment = PAGE_BYTES;
    if (!open_elf(&loaded->elf, node) || !measure(loaded, &alignment))
        return fail(STATUS_BAD_INPUT, "cannot load %s: it is no x86-64 executable, or it is damaged", name);
    loaded->base = elf->ehdr->e_type == ET_EXEC ? 0
                   : elf_interpreter(elf)
                       ? align_down(layout.program, alignment)
                       : memory_find_room(loaded->end - loaded->start, alignment) - loaded->start;
    loaded->start += loaded->base;
    loaded->end += loaded->base;
    if (!memory_is_free(loaded->start, loaded->end) || loaded->base + elf->ehdr->e_entry >= SPACE_END)
        return fail(STATUS_BAD_INPUT, "cannot load %s: a program cannot have the addresses that it asks for",
                    name);
    for (const Elf64_Phdr *segment = elf->phdrs; segment < elf->phdrs + elf->ehdr->e_phnum; segment++)
        if (segment->p_type == PT_LOAD && !map_segment(node, segment, loaded->base))
            return fail(STATUS_FAILED, "there is no room for %s%s", name, machine_memory_advice());
    code_images_add(&process.run->images, node_name(node), elf, loaded->base);
    return STATUS_OK;
}

void exec_note_code(const struct inode *node, uintptr_t address, uint64_t offset)
{
    struct elf elf;
    if (!open_elf(&elf, node))
        return;
    for (const Elf64_Phdr *segment = elf.phdrs; segment < elf.phdrs + elf.ehdr->e_phnum; segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            align_down(segment->p_offset, PAGE_BYTES) == offset)
            code_images_add(&process.run->images, node_name(node), &elf,
                            address - align_down(segment->p_vaddr, PAGE_BYTES));
}

uintptr_t exec_earlier_place(const struct inode *node)
{
    const struct code_images *images = &process.run->images;
    for (unsigned i = 0; i < images->count; i++)
        if (images->items[i]->elf.bytes == node->original)
            return align_down(images->items[i]->start, PAGE_BYTES);
    return 0;
}

/* 0 without a seed. */
static uintptr_t random_offset(uint64_t range, uint64_t unit)
{
    return process.run->settings->seed ? random_below(&process.random, range / unit) * unit : 0;
}

static void choose_layout(void)
{
    const uint64_t page_bytes = process.run->settings->process.page_bytes;
    const uint64_t stack_bytes =
        align_up(max_u64(min_u64(process.limits[RLIMIT_STACK].soft, MAX_STACK_BYTES), BIT64(18)), PAGE_BYTES);
    layout.page_level = page_bytes == HUGE_PAGE_BYTES ? 3 : page_bytes == LARGE_PAGE_BYTES ? 2 : 1;
    layout.program = PIE_BASE + random_offset(BIT64(40), PAGE_BYTES);
    layout.stack_end = SPACE_END - random_offset(BIT64(34), PAGE_BYTES);
    layout.stack = layout.stack_end - stack_bytes;
    layout.mappings_end = layout.stack_end - max_u64(STACK_GAP_BYTES, stack_bytes + LARGE_PAGE_BYTES) -
                          random_offset(BIT64(40), PAGE_BYTES);
}

static bool map_stack(const struct elf *program)
{
    const Elf64_Phdr *wish = elf_find_phdr(program, PT_GNU_STACK);
    struct area stack = {.start = layout.stack,
                         .end = layout.stack_end,
                         .protection =
                             PROT_READ | PROT_WRITE | (wish && wish->p_flags & PF_X ? PROT_EXEC : 0),
                         .is_reservation = true};
    if (!memory_map(stack))
        return false;
    stack.start = max_u64(stack.start, stack.end - FIRST_STACK_BYTES);
    return stack.start == layout.stack || memory_map(stack);
}

void exec_grow_stack(void)
{
    const uint64_t room = layout.stack_end - layout.mappings_end - LARGE_PAGE_BYTES;
    const struct area more = {
        .start = layout.stack_end - align_down(min_u64(process.limits[RLIMIT_STACK].soft, room), PAGE_BYTES),
        .end = layout.stack,
        .protection = PROT_READ | PROT_WRITE,
        .is_reservation = true};
    if (more.start < more.end && memory_is_free(more.start, more.end) && memory_map(more))
        layout.stack = more.start;
}

struct stack_builder {
    uintptr_t sp;
    bool has_failed;
    VECTOR(uint64_t) words; /* from argc up */
};

static uintptr_t push(struct stack_builder *stack, const void *bytes, size_t size)
{
    stack->sp -= size;
    stack->has_failed |= user_write(stack->sp, bytes, size) != 0;
    return stack->sp;
}

/* The words from `first` on hold our pointers to texts. They become the program's, and the texts lie in
 * order. */
static void push_texts(struct stack_builder *stack, size_t first)
{
    for (size_t i = stack->words.count; i-- > first;) {
        const char *text = (const char *)stack->words.items[i];
        if (text)
            stack->words.items[i] = push(stack, text, strlen(text) + 1);
    }
}

static void add_arguments(struct stack_builder *stack)
{
    struct tree_entry entry;
    *vector_add(&stack->words) = 0;
    for (char **argument = process.run->arguments; *argument; argument++) {
        *vector_add(&stack->words) = (uintptr_t)*argument;
        stack->words.items[0]++;
    }
    *vector_add(&stack->words) = 0;
    for (struct bytes tree = process.job->tree; tree_next(&tree, &entry);)
        if (entry.header.kind == TREE_VARIABLE && entry.header.size && !entry.data[entry.header.size - 1])
            *vector_add(&stack->words) = (uintptr_t)entry.data;
    *vector_add(&stack->words) = 0;
    push_texts(stack, 1);
}

static uintptr_t headers_address(const struct loaded *program)
{
    const struct elf *elf = &program->elf;
    for (const Elf64_Phdr *segment = elf->phdrs; segment < elf->phdrs + elf->ehdr->e_phnum; segment++)
        if (segment->p_type == PT_LOAD && elf->ehdr->e_phoff - segment->p_offset < segment->p_filesz)
            return program->base + segment->p_vaddr + elf->ehdr->e_phoff - segment->p_offset;
    return 0;
}

/* Returns RSP, or 0 if there is no room. */
static uintptr_t build_stack(const struct loaded *program, uintptr_t interpreter_base)
{
    const struct tree_process *identity = &process.job->identity;
    struct stack_builder stack = {.sp = layout.stack_end - sizeof(uint64_t)};
    uint8_t random[16];
    const uintptr_t path = push(&stack, process.job->program, strlen(process.job->program) + 1);
    add_arguments(&stack);
    stack.sp = align_down(stack.sp - random_offset(2 * (uint64_t)PAGE_BYTES, 1), 16);
    const uintptr_t platform = push(&stack, "x86_64", sizeof "x86_64");
    identity_random_bytes(random, sizeof random);

    const uint64_t auxiliary[][2] = {
        {AT_MINSIGSTKSZ, signal_frame_bytes()},
        {AT_HWCAP, cpuid_read(LEAF_SIGNATURE, 0).edx},
        {AT_PAGESZ, PAGE_BYTES},
        {AT_CLKTCK, CLOCK_TICKS_HZ},
        {AT_PHDR, headers_address(program)},
        {AT_PHENT, sizeof(Elf64_Phdr)},
        {AT_PHNUM, program->elf.ehdr->e_phnum},
        {AT_BASE, interpreter_base},
        {AT_FLAGS, 0},
        {AT_ENTRY, program->base + program->elf.ehdr->e_entry},
        {AT_UID, identity->user},
        {AT_EUID, identity->user},
        {AT_GID, identity->group},
        {AT_EGID, identity->group},
        {AT_SECURE, 0},
        {AT_RANDOM, push(&stack, random, sizeof random)},
        {AT_HWCAP2, 0},
        {AT_EXECFN, path},
        {AT_PLATFORM, platform},
        {AT_NULL, 0},
    };
    for (size_t i = 0; i < 2 * LENGTH(auxiliary); i++)
        *vector_add(&stack.words) = auxiliary[i / 2][i % 2];
    const size_t size = stack.words.count * sizeof(uint64_t);
    stack.sp = align_down(stack.sp - size, 16) + size;
    push(&stack, stack.words.items, size);
    free(stack.words.items);
    return stack.has_failed ? 0 : stack.sp;
}

enum status exec_load(struct inode *node, struct user_context *context)
{
    struct loaded program, interpreter = {0};
    struct lookup found;
    choose_layout();
    enum status status = load(&program, node, process.run->arguments[0]);
    const char *linker = status == STATUS_OK ? elf_interpreter(&program.elf) : NULL;
    if (linker)
        status = lookup_path(&found, AT_FDCWD, linker, true) == 0 && found.node
                     ? load(&interpreter, found.node, linker)
                     : fail(STATUS_BAD_INPUT, "%s needs the dynamic linker %s, which is not there",
                            process.run->arguments[0], linker);
    if (status != STATUS_OK)
        return status;

    /* An executable at a fixed address has no room above it. */
    layout.heap =
        (linker && program.base ? program.end : layout.program) + random_offset(BIT64(25), PAGE_BYTES);
    layout.heap_end = layout.heap = align_up(layout.heap, level_bytes(layout.page_level > 1 ? 2 : 1));
    const uintptr_t sp = map_stack(&program.elf) ? build_stack(&program, interpreter.base) : 0;
    if (!sp)
        return fail(STATUS_FAILED, "there is no room for the program's stack%s", machine_memory_advice());
    const struct loaded *first = linker ? &interpreter : &program;
    user_start_context(context, first->base + first->elf.ehdr->e_entry, sp);
    return STATUS_OK;
}
