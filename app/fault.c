#include "app/fault.h"

#include <stdio.h>

#include "app/machine.h"
#include "arch/x86/io.h"
#include "lib/eh_frame.h"

#define PAGE_FAULT_WRITE BIT64(1)
#define MAX_CALLERS      8U
#define SYSCALL_BYTES    0x050FU

struct place fault_place(const struct program *program, uint64_t address)
{
    struct place place;
    const struct symbol *symbol = program_symbol(program, address);
    if (symbol)
        snprintf(place.text, sizeof place.text, "%.128s+0x%lx", symbol->name, address - symbol->address);
    else
        snprintf(place.text, sizeof place.text, "0x%lx, which is in no function", address);
    return place;
}

static void explain(char *text, size_t capacity, const struct fault *fault, const struct program *program)
{
    const struct trap_frame *frame = &fault->frame;
    const char *access = fault->address == frame->at.rip        ? "jump to"
                         : frame->error_code & PAGE_FAULT_WRITE ? "write to"
                                                                : "read of";

    if (frame->vector == VECTOR_PAGE_FAULT && program && stack_guard_holds(&program->stack, fault->address))
        snprintf(text, capacity, ": stack overflow, past the program's %u MiB", PROGRAM_STACK_BYTES >> 20);
    else if (frame->vector == VECTOR_PAGE_FAULT)
        snprintf(text, capacity, ": %s %s 0x%lx", access,
                 fault->address < NULL_GUARD_BYTES ? "null pointer" : "unmapped address", fault->address);
    else if (frame->vector == VECTOR_INVALID_OPCODE && program_symbol(program, frame->at.rip) &&
             *(const uint16_t *)frame->at.rip == SYSCALL_BYTES)
        snprintf(text, capacity, ": a system call, and there is no operating system");
    else
        text[0] = '\0';
}

static void print_callers(const struct program *program, const struct trap_frame *at)
{
    const uint64_t frame_bytes = 2 * sizeof(uint64_t);
    int64_t offset = program->unwind_table ? eh_frame_return_offset(program->unwind_table, at->at.rip) : -1;
    uint64_t slot = at->at.rsp + (uint64_t)offset, fp = at->rbp;

    if (offset >= 0 && slot >= program->stack.low && slot < program->frames_end)
        remark("  called from %s", fault_place(program, *(const uint64_t *)slot - 1).text);
    for (unsigned depth = 0;
         depth < MAX_CALLERS && fp >= program->stack.low && fp <= program->frames_end - frame_bytes;
         depth++) {
        const uint64_t *frame = (const uint64_t *)fp;
        remark("  called from %s", fault_place(program, frame[1] - 1).text);
        if (frame[0] <= fp)
            return;
        fp = frame[0];
    }
}

void fault_print(const struct fault *fault, const struct program *program)
{
    const struct trap_frame *r = &fault->frame;
    char cause[96];
    explain(cause, sizeof cause, fault, program);

    complain("%s in %s%s", trap_name(r->vector), fault_place(program, r->at.rip).text, cause);
    remark("  rip %016lx  rsp %016lx  rflags %08lx  vector %lu  code 0x%lx", r->at.rip, r->at.rsp,
           r->at.rflags, r->vector, r->error_code);
    remark("  rax %016lx  rbx %016lx  rcx %016lx  rdx %016lx", r->rax, r->rbx, r->rcx, r->rdx);
    remark("  rsi %016lx  rdi %016lx  rbp %016lx  r8  %016lx", r->rsi, r->rdi, r->rbp, r->r8);
    remark("  r9  %016lx  r10 %016lx  r11 %016lx  r12 %016lx", r->r9, r->r10, r->r11, r->r12);
    remark("  r13 %016lx  r14 %016lx  r15 %016lx", r->r13, r->r14, r->r15);
    if (program)
        print_callers(program, r);
}

void fault_panic(void *context, struct trap_frame *frame, uint64_t address)
{
    static bool panicking;
    (void)context;
    if (panicking)
        halt_for_ever();
    panicking = true;
    fault_print(&(struct fault){*frame, address}, NULL);
    remark("that was in bareperf.efi: a bug of ours, unless a program has overwritten our memory");
    machine_finish(STATUS_FAILED);
}
