/*
 * loop M, for M from 1 to 9: a main() of exactly 2,000,000 M + 7 instructions, 1,000,000 M + 1 of them branches.
 */
    .globl main
    .type main, @function
main:
    mov 8(%rsi), %rax
    movzbl (%rax), %ecx
    sub $'0', %ecx
    imul $1000000, %ecx, %ecx
    xor %eax, %eax
    nop
1:  dec %ecx
    jnz 1b
    ret
    .size main, . - main

    .section .note.GNU-stack, "", @progbits
