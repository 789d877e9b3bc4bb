/*
 * Calls the firmware while boot services are suspended. Its descriptor tables, page tables, stack and
 * interrupt set-up are restored for the length of the call.
 */
#pragma once

#include "arch/x86/acpi.h"
#include "arch/x86/cpu.h"

/*
 * Saves the firmware's state. Call it on the boot CPU, with interrupts off, just before cpu_enter(). Later
 * calls into the firmware run on the caller's stack, below its frame.
 */
void firmware_call_prepare(const struct acpi *acpi);

/*
 * Runs `task` on the boot CPU, between jobs. It starts with interrupts off and must end so. Our stacks are
 * not mapped while it runs.
 */
void firmware_call(struct cpu *cpu, void (*task)(void));
