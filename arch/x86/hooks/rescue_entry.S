/* From real mode to long mode. Paging starts only inside our image, as low memory may not be executable. */
#include "arch/x86/core/asm.inc"
#include "arch/x86/hooks/rescue.h"

    .section .rodata
    .code16
    .globl rescue_stub
rescue_stub:
    mov %cs:RESCUE_CODE_BYTES, %edi
    mov %cs:RESCUE_CODE_BYTES + 4, %ebx
    mov %cs:RESCUE_CODE_BYTES + 8, %ebp
    mov %cs:RESCUE_CODE_BYTES + 12, %esi
    mov %cs:RESCUE_CODE_BYTES + 16, %esp
    mov %cs:RESCUE_CODE_BYTES + 20, %edx
    lgdtl %cs:RESCUE_CODE_BYTES + 30
    mov %cr0, %eax
    or $1, %al
    mov %eax, %cr0
    ljmpl *%cs:RESCUE_CODE_BYTES + 24
    .org rescue_stub + RESCUE_CODE_BYTES

    .code32
function rescue_entry_32
    mov $0x10, %eax
    mov %eax, %ds
    mov %eax, %es
    mov %eax, %ss
    push $0x18
    push %edx
    mov %ebp, %cr4
    mov %ebx, %cr3
    mov $0xC0000080, %ecx
    mov %esi, %eax
    xor %edx, %edx
    wrmsr
    mov %edi, %cr0
    lret
end rescue_entry_32

    .code64
function rescue_entry_64
    mov %esp, %esp
    call *rescued(%rip)
1:  hlt
    jmp 1b
end rescue_entry_64
