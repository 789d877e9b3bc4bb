#include "app/gate.h"
#include "arch/x86/asm.inc"

.macro each_saved operation
    .set place, GATE_SAVED
    .irp register, rbp, rbx, r12, r13, r14, r15
    \operation \register
    .set place, place + 8
    .endr
.endm

.macro enter_one register
    push %\register
    mov place(%rdi), %\register
.endm

.macro save_one register
    mov %\register, place(%rdi)
.endm

function gate_enter
    each_saved enter_one
    push %rdi
    mov %rsp, GATE_RUNTIME_RSP(%rdi)
    mov GATE_SESSION(%rdi), %rdi
    call bp_start
    mov (%rsp), %rax
    mov GATE_ARGUMENTS(%rax), %rdi
    mov GATE_ARGUMENTS + 8(%rax), %rsi
    mov GATE_ARGUMENTS + 16(%rax), %rdx
    mov GATE_PROGRAM_RSP(%rax), %rsp
    ret
end gate_enter

/* Two instructions more than gate_serve, which a service's call and argument make up for. */
function gate_return
    mov (%rsp), %rdi
    xor %esi, %esi
end gate_return
function gate_serve
    mov %rsp, GATE_PROGRAM_RSP(%rdi)
    mov GATE_RUNTIME_RSP(%rdi), %rsp
    mov %rsi, GATE_REQUEST(%rdi)
    mov %rax, GATE_RESULT(%rdi)
    mov GATE_SESSION(%rdi), %rdi
    call bp_stop
    cld
    pop %rdi
    each_saved save_one
    .irp register, r15, r14, r13, r12, rbx, rbp
    pop %\register
    .endr
    ret
end gate_serve
