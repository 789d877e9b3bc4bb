/* From the PVH entry point in 32-bit mode to kernel_main() in the higher half; the trap stubs; the task switch. */
#define LOW(symbol) ((symbol) - 0xFFFFFFFF80000000)

    .section .note.Xen, "a", @note
    .balign 4
    .long 4, 8, 18 /* XEN_ELFNOTE_PHYS32_ENTRY */
    .asciz "Xen"
    .quad LOW(pvh_entry)

    .text
    .code32
    .globl pvh_entry
pvh_entry:
    lgdt LOW(gdt_pointer)
    mov $0x20, %eax /* PAE */
    mov %eax, %cr4
    mov $LOW(root_table), %eax
    mov %eax, %cr3
    mov $0xC0000080, %ecx /* EFER */
    rdmsr
    or $0x100, %eax
    wrmsr
    mov $0x80000001, %eax /* PG and PE */
    mov %eax, %cr0
    ljmp $8, $LOW(1f)
    .code64
1:  mov $2f, %rax
    jmp *%rax
2:  xor %eax, %eax
    mov %eax, %ss
    mov $boot_stack_top, %rsp
    xor %ebp, %ebp
    call kernel_main

/* Calls handler(frame, rbp), where `frame` points at what the processor pushed. */
.macro stub name, handler, error_bytes
    .globl \name
\name:
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    push %\register
    .endr
    lea 72 + \error_bytes(%rsp), %rdi
    mov %rbp, %rsi
    sub $\error_bytes, %rsp /* for alignment */
    call \handler
    add $\error_bytes, %rsp
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
    pop %\register
    .endr
    add $\error_bytes, %rsp
    iretq
.endm

    stub nmi_stub, on_nmi, 0
    stub protection_stub, on_protection_fault, 8
    stub timer_stub, on_timer, 0

/* switch_stacks(&saved_rsp, next_rsp) */
    .globl switch_stacks
switch_stacks:
    .irp register, rbp, rbx, r12, r13, r14, r15
    push %\register
    .endr
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    .irp register, r15, r14, r13, r12, rbx, rbp
    pop %\register
    .endr
    ret

    .data
gdt:
    .quad 0, 0x00AF9B000000FFFF
gdt_pointer:
    .word 15
    .long LOW(gdt)

/* The first 4 GiB at their own addresses, for the APIC, and the first again at -2 GiB. */
    .balign 4096
root_table:
    .quad LOW(low_table) + 3
    .fill 510, 8
    .quad LOW(high_table) + 3
low_table:
    .irp gigabyte, 0, 1, 2, 3
    .quad LOW(pages) + \gigabyte * 4096 + 3
    .endr
    .fill 508, 8
high_table:
    .fill 510, 8
    .quad LOW(pages) + 3, 0
pages:
    .set page, 0
    .rept 2048
    .quad page << 21 | 0x83
    .set page, page + 1
    .endr

    .bss
    .balign 16
    .skip 16384
boot_stack_top:

    .section .note.GNU-stack, "", @progbits
