/* To ring 3 and back. While we run on a program's behalf, RBX holds the CPU's struct user_cpu. */
#include "arch/x86/core/asm.inc"
#include "arch/x86/user.h"

.macro restore_program
    fxrstor64 (%rbx)
    lea USER_FRAME(%rbx), %rsp
    .irp register, r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax
    pop %\register
    .endr
.endm

function user_enter
    .irp register, rbp, rbx, r12, r13, r14, r15, rax /* the last aligns the stack */
    push %\register
    .endr
    mov %rdi, %rbx
    mov %rsp, USER_OWN_RSP(%rbx)
    restore_program
    add $USER_RIP - USER_VECTOR, %rsp
    iretq
end user_enter

/* Every interrupt has a stack of its own, so RSP may be the program's, or point into the frame. */
function user_call_entry
    swapgs
    mov %rsp, %gs:USER_RSP
    mov %gs:USER_PUSH_START, %rsp
    swapgs
    .irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
    push %\register
    .endr
    lea -USER_FRAME(%rsp), %rbx
    mov %rcx, USER_RIP(%rbx)
    mov %r11, USER_RFLAGS(%rbx)
    fxsave64 (%rbx)
    mov USER_OWN_RSP(%rbx), %rsp
    mov %rbx, %rdi
    call *USER_ON_CALL(%rbx)
    test %al, %al
    jz .Lleave
    restore_program
    mov USER_RSP - USER_VECTOR(%rsp), %rsp
    sysretq
end user_call_entry

/* Where a trap from ring 3 returns to. */
function user_trap_exit
    fxsave64 (%rbx)
    mov $1, %eax
.Lleave:
    .irp register, rcx, r15, r14, r13, r12, rbx, rbp
    pop %\register
    .endr
    ret
end user_trap_exit
