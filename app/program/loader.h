/* A program in memory. */
#pragma once

#include "arch/x86/paging.h"
#include "lib/job/module.h"
#include "lib/object/symbols.h"
#include "lib/util/message.h"

#define PROGRAM_STACK_BYTES (8U << 20)

struct program {
    char **arguments; /* the first is its name */
    struct elf elf;
    char *base;
    size_t size, alignment;
    struct symbols symbols;
    const void *unwind_table;
    struct module *module;

    bool being_served; /* a lock: one CPU is serving a request of its */
    uint32_t lacks[8]; /* checksums of the SERVICE_LACK messages that have been shown */
    unsigned lack_count;
};

/* What each CPU that runs a program has to itself. */
struct thread {
    struct stack stack;
    uintptr_t frames_end; /* above this the stack holds only our call */
    char *pointer;        /* the thread pointer, for FS */
};

/* Finds the program that the host passed, or the built-in one of that name, and gives it memory. */
enum status program_open(struct program *program, char **arguments);

/* Puts its code and data as they are before a first run. */
void program_reset(struct program *program);

enum status program_add_thread(const struct program *program, struct thread *thread);
void program_reset_thread(const struct program *program, const struct thread *thread, void *trampoline);

void program_close(struct program *program);

/* Those of bareperf.efi. */
struct symbols program_own_symbols(void);

/* Looks in `program`, which may be NULL, and in bareperf.efi. */
const struct symbol *program_symbol(const struct program *program, uint64_t address);
