/*
 * The one way into a program and out of it. The counters run only on the program's side, and every crossing
 * executes the same instructions, so calibrating an empty visit takes all of ours out of the count.
 */
#pragma once

#define GATE_SESSION     0
#define GATE_RUNTIME_RSP 8
#define GATE_PROGRAM_RSP 16
#define GATE_REQUEST     24
#define GATE_RESULT      32
#define GATE_ARGUMENTS   40
#define GATE_SAVED       64

#ifndef __ASSEMBLER__

#include "app/module.h"

struct gate {
    struct bp_session *session;
    uintptr_t runtime_rsp, program_rsp;
    struct request *request; /* why the program came out; NULL if its function returned */
    uint64_t result;
    uint64_t arguments[3];
    uint64_t saved[6]; /* the program's callee-saved registers; RBP is first */
};
_Static_assert(offsetof(struct gate, request) == GATE_REQUEST &&
                   offsetof(struct gate, arguments) == GATE_ARGUMENTS &&
                   offsetof(struct gate, saved) == GATE_SAVED,
               "gate.S disagrees");

/* Resumes the program by a return on its stack, and returns when it next comes out. */
void gate_enter(struct gate *gate);

/* The program's way out for a service. */
void gate_serve(void *gate, struct request *request);

/* The return address of a function that we call, with the gate's address on the stack above it. */
extern const char gate_return[];

#endif
