#include "app/program/trampoline.h"
#include "arch/x86/core/asm.inc"

.macro each_saved operation
    .set place, TRAMPOLINE_SAVED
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

function trampoline_enter
    each_saved enter_one
    push %rdi
    mov %rsp, TRAMPOLINE_RUNTIME_RSP(%rdi)
    mov TRAMPOLINE_SESSION(%rdi), %rdi
    call bp_start
    mov (%rsp), %rax
    mov TRAMPOLINE_ARGUMENTS(%rax), %rdi
    mov TRAMPOLINE_ARGUMENTS + 8(%rax), %rsi
    mov TRAMPOLINE_ARGUMENTS + 16(%rax), %rdx
    mov TRAMPOLINE_ARGUMENTS + 24(%rax), %rcx
    mov TRAMPOLINE_PROGRAM_RSP(%rax), %rsp
    ret
end trampoline_enter

/* Falls into trampoline_serve. A service spends these two instructions on its call and argument, so both exits cost the same. */
function trampoline_return
    mov (%rsp), %rdi
    xor %esi, %esi
end trampoline_return
function trampoline_serve
    mov %rsp, TRAMPOLINE_PROGRAM_RSP(%rdi)
    mov TRAMPOLINE_RUNTIME_RSP(%rdi), %rsp
    mov %rsi, TRAMPOLINE_REQUEST(%rdi)
    mov %rax, TRAMPOLINE_RESULT(%rdi)
    mov TRAMPOLINE_SESSION(%rdi), %rdi
    call bp_stop
    cld
    pop %rdi
    each_saved save_one
    .irp register, r15, r14, r13, r12, rbx, rbp
    pop %\register
    .endr
    ret
end trampoline_serve

function trampoline_read_counter
    rdpmc
    ret
end trampoline_read_counter
