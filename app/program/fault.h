/* Saying what went wrong, and where. */
#pragma once

#include "app/program/loader.h"
#include "arch/x86/trap.h"
#include "lib/util/message.h"

struct fault {
    struct trap_frame frame;
    uint64_t address; /* of a page fault */
};

struct place {
    char text[160];
};

/* "function+0x12", in `program` (which may be NULL) or in bareperf.efi. */
struct place fault_place(const struct program *program, uint64_t address);

/* The fault's name and likely cause, where it was, and the registers. `stack` may be NULL. */
void fault_print_at(const struct fault *fault, const char *preposition, struct place place,
                    const struct stack *stack);

void fault_print_callers(const struct fault *fault, const struct program *program,
                         const struct thread *thread);

/* Fails if any CPU has had a machine check. The machine then runs no further job. */
enum status fault_check_hardware(void);

/* A fault_handler for when no program is running: prints, and ends the run. */
_Noreturn void fault_panic(void *context, struct trap_frame *frame, uint64_t address);
