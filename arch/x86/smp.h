/* The other CPUs: started once, and halted except while they run a task. */
#pragma once

#define SMP_START_GDT_POINTER 0x08 /* struct smp_start, at the start of the page */
#define SMP_START_FAR_JUMP    0x10
#define SMP_START_CR3         0x18
#define SMP_START_CR4         0x1C
#define SMP_START_CPU         0x20
#define SMP_START_ENTRY       0x28
#define SMP_START_BYTES       0x40

#ifndef __ASSEMBLER__

#include "arch/x86/acpi.h"
#include "arch/x86/cpu.h"

#define SMP_LOW_PAGES 3U /* code, a root page table that a 32-bit CR3 can reach, and a stack */

struct smp {
    struct cpu *cpus[MAX_CPUS]; /* the boot CPU first */
    unsigned count;
    unsigned missing; /* listed by ACPI, but not started */
};

/* `low_pages` is SMP_LOW_PAGES of memory below 1 MiB, or 0 if the firmware had none to give. */
void smp_start(struct smp *smp, struct cpu *boot_cpu, const struct acpi *acpi, struct paging *paging,
               uintptr_t low_pages);

/* Runs `task` on `target`, which may be the caller. The caller is halted meanwhile, so that it makes no
 * noise. */
void smp_run(struct cpu *caller, struct cpu *target, void (*task)(struct cpu *cpu, void *argument),
             void *argument);

/* The same in two steps, for tasks that run side by side. */
struct call {
    void (*task)(struct cpu *cpu, void *argument);
    void *argument;
    uint32_t caller_id;
    volatile bool done;
};

void smp_post(const struct cpu *caller, struct cpu *target, struct call *call);
void smp_wait(struct cpu *cpu, const struct call *call);

/* Until VECTOR_WAKE or an NMI. */
void smp_halt(void);

#endif
