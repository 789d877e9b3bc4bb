/* The other CPUs: idle except while they run a task. */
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
#include "arch/x86/mwait.h"

#define SMP_LOW_PAGES 3U /* code, a root page table that a 32-bit CR3 can reach, and a stack */

struct smp {
    struct cpu *cpus[MAX_CPUS]; /* the boot CPU first */
    unsigned count;
    unsigned missing; /* listed by ACPI, but not started */
};

/* Whether the caller's APIC, in its present mode, can address that one. */
bool smp_can_reach(const struct cpu *caller, uint32_t apic_id);

/* Resets the processor with `cpu`'s APIC ID, and parks it. `low_pages` is SMP_LOW_PAGES of memory below 1
 * MiB. */
bool smp_start(const struct cpu *boot_cpu, struct cpu *cpu, uintptr_t low_pages);

/*
 * Whether idle CPUs go into their deepest C-state, where they leave all of the turbo budget to the one that
 * measures. Returns MWAIT's hint, or NO_MWAIT if they only halt.
 */
uint32_t smp_idle_deeply(bool wanted);

/* Has the boot CPU, while it is idle, pass every NMI on to `target`. NULL ends that. */
void smp_relay_nmis(struct cpu *boot_cpu, struct cpu *target);

/* Runs `task` on `target`, which may be the caller. The caller is halted meanwhile, so that it makes no
 * noise. */
void smp_run(struct cpu *caller, struct cpu *target, void (*task)(struct cpu *cpu, void *argument),
             void *argument);

/* The same in two steps, for tasks that run side by side. */
struct call {
    void (*task)(struct cpu *cpu, void *argument);
    void *argument;
    struct cpu *caller;
    volatile bool done;
};

void smp_post(struct cpu *caller, struct cpu *target, struct call *call);
void smp_wait(struct cpu *cpu, const struct call *call);

/* Until VECTOR_WAKE or an NMI. */
void smp_halt(void);

/* A CPU can see a call, or its end, before the interrupt that announces it. This takes any such interrupt. */
void smp_take_late_wake(const struct cpu *cpu);

#endif
