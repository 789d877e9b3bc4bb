#include "app/program/loader.h"

#include <stdlib.h>
#include <string.h>

#include "app/embedded.h"
#include "runtime/machine.h"

#define MAX_IMAGE_BYTES BIT64(40)
#define CALL_SLOTS                                                                                           \
    9U /* a return address, the trampoline's address, and room to copy a sample's top words                  \
        */

static const struct elf_relocation *relocations(const struct elf *elf, unsigned section_number, size_t *count)
{
    const struct elf_section *section = &elf->sections[section_number];
    const struct elf_relocation *first = elf_range(elf, section->offset, section->size, 8);
    bool wanted = first && section->type == SECTION_RELOCATIONS && section->flags & SECTION_LOADED;
    *count = wanted ? section->size / sizeof *first : 0;
    return first;
}

static enum status refuse(const struct program *program, const char *reason)
{
    return fail(STATUS_BAD_INPUT, "cannot load %s: %s", program->arguments[0], reason);
}

/* Finds the program's size and alignment, and checks all that program_reset() relies on. */
static enum status check_layout(struct program *program)
{
    const struct elf *elf = &program->elf;
    if (elf->header->type != ELF_POSITION_INDEPENDENT)
        return refuse(program, "it is not position-independent");
    for (const struct elf_segment *segment = elf->segments;
         segment < elf->segments + elf->header->segment_count; segment++) {
        if (segment->type != SEGMENT_LOAD && segment->type != SEGMENT_TLS)
            continue;
        if (!elf_range(elf, segment->offset, segment->file_size, 1) ||
            segment->file_size > segment->memory_size || segment->address > MAX_IMAGE_BYTES ||
            segment->memory_size > MAX_IMAGE_BYTES)
            return refuse(program, "a segment is damaged");
        program->size = max_u64(program->size, segment->address + segment->memory_size);
        program->alignment = max_u64(program->alignment, segment->alignment);
    }
    for (unsigned section = 0; section < elf->header->section_count; section++) {
        size_t count;
        for (const struct elf_relocation *entry = relocations(elf, section, &count); count--; entry++)
            if (entry->info != RELOCATION_NONE &&
                (entry->info != RELOCATION_RELATIVE || entry->address >= program->size - 7))
                return refuse(program, "it needs a dynamic linker, as for an ifunc or target_clones");
    }
    if (program->size < sizeof(struct module) || elf->header->entry > program->size - sizeof(struct module))
        return refuse(program, "bareperf did not build it");
    return STATUS_OK;
}

/* The psABI's variant II: a thread's variables end at the thread pointer. */
static size_t thread_variables_size(const struct program *program)
{
    const struct elf_segment *variables = elf_find_segment(&program->elf, SEGMENT_TLS);
    return variables ? align_up(variables->memory_size, max_u64(variables->alignment, 1)) : 0;
}

void program_reset(struct program *program)
{
    const struct elf *elf = &program->elf;
    for (const struct elf_segment *segment = elf->segments;
         segment < elf->segments + elf->header->segment_count; segment++) {
        if (segment->type != SEGMENT_LOAD)
            continue;
        memcpy(program->base + segment->address, elf->bytes + segment->offset, segment->file_size);
        memset(program->base + segment->address + segment->file_size, 0,
               segment->memory_size - segment->file_size);
    }
    for (unsigned section = 0; section < elf->header->section_count; section++) {
        size_t count;
        for (const struct elf_relocation *entry = relocations(elf, section, &count); count--; entry++)
            if (entry->info == RELOCATION_RELATIVE)
                *(char **)(program->base + entry->address) = program->base + entry->addend;
    }
}

void program_reset_thread(const struct program *program, const struct thread *thread, void *trampoline)
{
    const struct elf_segment *variables = elf_find_segment(&program->elf, SEGMENT_TLS);
    size_t size = thread_variables_size(program);
    memset(thread->pointer - size, 0, size);
    if (variables)
        memcpy(thread->pointer - size, program->base + variables->address, variables->file_size);
    *(struct thread_block *)thread->pointer =
        (struct thread_block){.self = thread->pointer, .trampoline = trampoline};
}

enum status program_add_thread(const struct program *program, struct thread *thread)
{
    size_t below_pointer = align_up(thread_variables_size(program), program->alignment);
    char *block =
        arena_take(&machine.memory, below_pointer + sizeof(struct thread_block), program->alignment);
    if (!block || !paging_stack(&machine.paging, PROGRAM_STACK_BYTES, &thread->stack))
        return fail(STATUS_FAILED,
                    "there is no room for the program's stack; a guest gets more with --memory");
    thread->pointer = block + below_pointer;
    thread->frames_end = thread->stack.high - CALL_SLOTS * sizeof(uint64_t);
    return STATUS_OK;
}

void program_close(struct program *program)
{
    free(program->symbols.items);
}

enum status program_open(struct program *program, char **arguments)
{
    const char *name = arguments[0];
    size_t size = 0;
    const void *file = machine_file(FILE_PROGRAM, &size);
    if (!file && strcmp(name, "demo") == 0) {
        file = embedded_demo;
        size = (uintptr_t)embedded_demo_end - (uintptr_t)embedded_demo;
    }
    if (!file)
        return fail(STATUS_BAD_INPUT,
                    "there is no built-in workload '%s', only 'demo'; and no %s.elf was read from the disk",
                    name, name);

    *program = (struct program){.arguments = arguments, .alignment = PAGE_BYTES};
    if (!elf_open(&program->elf, file, size))
        return refuse(program, "it is not an ELF file");
    enum status status = check_layout(program);
    if (status != STATUS_OK)
        return status;
    program->base = paging_fenced(&machine.paging, program->size, program->alignment);
    if (!program->base)
        return fail(STATUS_FAILED, "%s needs %zu MiB for its code and data; a guest gets more with --memory",
                    name, program->size >> 20);

    const struct elf_segment *unwind = elf_find_segment(&program->elf, SEGMENT_EH_FRAME);
    program->unwind_table = unwind ? program->base + unwind->address : NULL;
    program->symbols = symbols_from_elf(&program->elf, (uintptr_t)program->base);
    program->module = (struct module *)(program->base + program->elf.header->entry);
    program_reset(program);
    if (program->module->version != MODULE_VERSION)
        return refuse(program, "another version of bareperf built it");
    return STATUS_OK;
}

struct symbols program_own_symbols(void)
{
    return (struct symbols){own_symbols, own_symbol_count};
}

const struct symbol *program_symbol(const struct program *program, uint64_t address)
{
    const struct symbol *symbol = program ? symbols_find(program->symbols, address) : NULL;
    return symbol ? symbol : symbols_find(program_own_symbols(), address);
}
