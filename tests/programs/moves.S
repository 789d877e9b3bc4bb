/* A Multiboot kernel that copies itself 16 MiB up, works there, and ends in a triple fault. */
    .text
    .code32
    .long 0x1BADB002, 0, -0x1BADB002
    .globl _start
_start:
    mov $0x90000, %esp
    mov $_start, %esi
    lea 0x1000000(%esi), %edi
    mov $end - _start, %ecx
    rep movsb
    mov $moved + 0x1000000, %eax
    jmp *%eax

    .type moved, @function
moved:
    call works
    lidt no_table
    ud2
    .size moved, . - moved

    .type works, @function
works:
    mov $10000000, %ecx
1:  dec %ecx
    jnz 1b
    ret
    .size works, . - works
no_table:
    .fill 256
end:
