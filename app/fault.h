/* Saying what went wrong, and where. */
#pragma once

#include "app/loader.h"
#include "arch/x86/trap.h"

struct fault {
    struct trap_frame frame;
    uint64_t address; /* of a page fault */
};

struct place {
    char text[160];
};

/* "function+0x12", in `program` (which may be NULL) or in bareperf.efi. */
struct place fault_place(const struct program *program, uint64_t address);

/* The fault's name and likely cause, its function, the registers and the callers. */
void fault_print(const struct fault *fault, const struct program *program);

/* A fault_handler for when no program is running: prints, and ends the run. */
_Noreturn void fault_panic(void *context, struct trap_frame *frame, uint64_t address);
