/* Going back to a firmware that we have not left: its tables, stack and interrupts, for the length of a call.
 */
#pragma once

#include "arch/x86/acpi.h"
#include "arch/x86/cpu.h"

/* On the boot CPU, with interrupts off, just before cpu_enter(). Visits use the stack below the caller's. */
void firmware_call_prepare(const struct acpi *acpi);

/* On that CPU, between jobs. `task` starts and must end with interrupts off, and cannot reach our stacks. */
void firmware_call(struct cpu *cpu, void (*task)(void));
