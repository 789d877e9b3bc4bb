/*
 * The one way into a program and out of it. The counters run only on the program's side. Entry and exit cost
 * a fixed number of instructions, which we measure with an empty call and subtract.
 */
#pragma once

#define TRAMPOLINE_SESSION     0
#define TRAMPOLINE_RUNTIME_RSP 8
#define TRAMPOLINE_PROGRAM_RSP 16
#define TRAMPOLINE_REQUEST     24
#define TRAMPOLINE_RESULT      32
#define TRAMPOLINE_ARGUMENTS   40
#define TRAMPOLINE_SAVED       72

#ifndef __ASSEMBLER__

#include "lib/job/module.h"

struct trampoline {
    struct bp_session *session;
    uintptr_t runtime_rsp, program_rsp;
    struct request *request; /* the service that the program wants; NULL if its function returned */
    uint64_t result;
    uint64_t arguments[4];
    uint64_t saved[6]; /* the program's callee-saved registers; RBP is first */
};
_Static_assert(offsetof(struct trampoline, session) == TRAMPOLINE_SESSION &&
                   offsetof(struct trampoline, runtime_rsp) == TRAMPOLINE_RUNTIME_RSP &&
                   offsetof(struct trampoline, program_rsp) == TRAMPOLINE_PROGRAM_RSP &&
                   offsetof(struct trampoline, request) == TRAMPOLINE_REQUEST &&
                   offsetof(struct trampoline, result) == TRAMPOLINE_RESULT &&
                   offsetof(struct trampoline, arguments) == TRAMPOLINE_ARGUMENTS &&
                   offsetof(struct trampoline, saved) == TRAMPOLINE_SAVED,
               "trampoline.S disagrees");

/* Resumes the program with a RET on its stack. Returns when its function does, or it asks for a service. */
void trampoline_enter(struct trampoline *trampoline);

/* The program's way out for a service. */
void trampoline_serve(void *trampoline, struct request *request);

/* The return address of a function that we call, with the trampoline's address on the stack above it. */
extern const char trampoline_return[];

/* A function that is only an RDPMC of its fourth argument. */
extern const char trampoline_read_counter[];

#endif
