/* MSR accesses that may fault, and the fix-up that turns their #GP into a result. */
#include "arch/x86/core/asm.inc"

function msr_try_read
    mov %edi, %ecx
.Lread:
    rdmsr
    mov %eax, (%rsi)
    mov %edx, 4(%rsi)
    mov $1, %eax
    ret
end msr_try_read

function msr_try_write
    mov %edi, %ecx
    mov %esi, %eax
    mov %rsi, %rdx
    shr $32, %rdx
.Lwrite:
    wrmsr
    mov $1, %eax
    ret
.Lrefused:
    xor %eax, %eax
    ret
end msr_try_write

function bp_fixup
    lea .Lread(%rip), %rax
    cmp %rax, (%rdi)
    je 1f
    lea .Lwrite(%rip), %rax
    cmp %rax, (%rdi)
    jne .Lrefused
1:  lea .Lrefused(%rip), %rax
    mov %rax, (%rdi)
    mov $1, %eax
    ret
end bp_fixup
