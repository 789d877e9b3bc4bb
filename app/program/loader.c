#include "app/program/loader.h"

#include <stdlib.h>
#include <string.h>

#include "app/embedded.h"
#include "runtime/machine.h"

#define MAX_IMAGE_BYTES BIT64(40)
#define CALL_SLOTS                                                                                           \
    9U /* a return address, the trampoline's address, and room to copy a sample's top words                  \
        */

static const Elf64_Rela *relocations(const struct elf *elf, unsigned section_number, size_t *count)
{
    const Elf64_Shdr *section = &elf->shdrs[section_number];
    const Elf64_Rela *first = elf_range(elf, section->sh_offset, section->sh_size, 8);
    bool wanted = first && section->sh_type == SHT_RELA && section->sh_flags & SHF_ALLOC;
    *count = wanted ? section->sh_size / sizeof *first : 0;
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
    if (elf->ehdr->e_type != ET_DYN)
        return refuse(program, "it is not position-independent");
    for (const Elf64_Phdr *segment = elf->phdrs; segment < elf->phdrs + elf->ehdr->e_phnum; segment++) {
        if (segment->p_type != PT_LOAD && segment->p_type != PT_TLS)
            continue;
        if (!elf_range(elf, segment->p_offset, segment->p_filesz, 1) ||
            segment->p_filesz > segment->p_memsz || segment->p_vaddr > MAX_IMAGE_BYTES ||
            segment->p_memsz > MAX_IMAGE_BYTES)
            return refuse(program, "a segment is damaged");
        program->size = max_u64(program->size, segment->p_vaddr + segment->p_memsz);
        program->alignment = max_u64(program->alignment, segment->p_align);
    }
    for (unsigned section = 0; section < elf->ehdr->e_shnum; section++) {
        size_t count;
        for (const Elf64_Rela *entry = relocations(elf, section, &count); count--; entry++)
            if (entry->r_info != R_X86_64_NONE &&
                (entry->r_info != R_X86_64_RELATIVE || entry->r_offset >= program->size - 7))
                return refuse(program, "it needs a dynamic linker, as for an ifunc or target_clones");
    }
    if (program->size < sizeof(struct module) || elf->ehdr->e_entry > program->size - sizeof(struct module))
        return refuse(program, "bareperf did not build it");
    return STATUS_OK;
}

/* The psABI's variant II: a thread's variables end at the thread pointer. */
static size_t thread_variables_size(const struct program *program)
{
    const Elf64_Phdr *variables = elf_find_phdr(&program->elf, PT_TLS);
    return variables ? align_up(variables->p_memsz, max_u64(variables->p_align, 1)) : 0;
}

void program_reset(struct program *program)
{
    const struct elf *elf = &program->elf;
    for (const Elf64_Phdr *segment = elf->phdrs; segment < elf->phdrs + elf->ehdr->e_phnum; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        memcpy(program->base + segment->p_vaddr, elf->bytes + segment->p_offset, segment->p_filesz);
        memset(program->base + segment->p_vaddr + segment->p_filesz, 0, segment->p_memsz - segment->p_filesz);
    }
    for (unsigned section = 0; section < elf->ehdr->e_shnum; section++) {
        size_t count;
        for (const Elf64_Rela *entry = relocations(elf, section, &count); count--; entry++)
            if (entry->r_info == R_X86_64_RELATIVE)
                *(char **)(program->base + entry->r_offset) = program->base + entry->r_addend;
    }
}

void program_reset_thread(const struct program *program, const struct thread *thread, void *trampoline)
{
    const Elf64_Phdr *variables = elf_find_phdr(&program->elf, PT_TLS);
    size_t size = thread_variables_size(program);
    memset(thread->pointer - size, 0, size);
    if (variables)
        memcpy(thread->pointer - size, program->base + variables->p_vaddr, variables->p_filesz);
    *(struct thread_block *)thread->pointer =
        (struct thread_block){.self = thread->pointer, .trampoline = trampoline};
}

enum status program_add_thread(const struct program *program, struct thread *thread)
{
    size_t below_pointer = align_up(thread_variables_size(program), program->alignment);
    char *block =
        arena_take(&machine.memory, below_pointer + sizeof(struct thread_block), program->alignment);
    if (!block || !paging_stack(&machine.paging, PROGRAM_STACK_BYTES, &thread->stack))
        return fail(STATUS_FAILED, "there is no room for the program's stack%s", machine_memory_advice());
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
        return fail(STATUS_FAILED, "%s needs %zu MiB for its code and data%s", name, program->size >> 20,
                    machine_memory_advice());

    const Elf64_Phdr *unwind = elf_find_phdr(&program->elf, PT_GNU_EH_FRAME);
    program->unwind_table = unwind ? program->base + unwind->p_vaddr : NULL;
    program->symbols = symbols_from_elf(&program->elf, (uintptr_t)program->base);
    program->module = (struct module *)(program->base + program->elf.ehdr->e_entry);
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
