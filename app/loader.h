/* A program in memory. */
#pragma once

#include "app/module.h"
#include "arch/x86/paging.h"
#include "lib/message.h"
#include "lib/symbols.h"

#define PROGRAM_STACK_BYTES (8U << 20)

struct program {
    char **arguments; /* the first is its name */
    struct elf elf;
    char *base;
    size_t size;
    struct symbols symbols;
    const void *unwind_table;
    char *thread_pointer;
    struct stack stack;
    uintptr_t frames_end; /* above this the stack holds only our call of main() */
    struct module *module;
};

/* Finds the program that the host passed, or the built-in one of that name, and gives it memory. */
enum status program_open(struct program *program, char **arguments);

/* Puts its code and data as they are before a first run. */
void program_reset(struct program *program);

/* Looks in `program`, which may be NULL, and in bareperf.efi. */
const struct symbol *program_symbol(const struct program *program, uint64_t address);
