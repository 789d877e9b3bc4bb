/* The memory map of the test guest, shared by its C and its assembly. */
#ifndef GUEST_H
#define GUEST_H

#define KERNEL_CS 0x08
#define BUFFER    0x1000000 /* 64 MiB for the workloads */
#define UNMAPPED  0x6000000
#define APIC      0xfee00000

#endif
