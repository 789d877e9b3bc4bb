/* The CPUs. A firmware that is still running keeps all but the first, except while a job needs them. */
#pragma once

#include "arch/x86/cpu.h"

/* Fills in `machine.smp`, each CPU with memory from its node. If the firmware is gone, it starts them all. */
void processors_list(struct cpu *boot_cpu);

/* On the boot CPU. Starts those that are `wanted`, by index. Returns how many of them are not online. They
 * stay ours until machine_give_back_processors(). */
unsigned processors_take(const bool wanted[]);
