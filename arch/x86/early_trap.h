/* Catches our own faults while the descriptor tables are still the firmware's. */
#pragma once

#include "arch/x86/cpu.h"

/* Loads a copy of the firmware's IDT, in which a fault in our code goes to `on_fault`. */
void early_trap_begin(fault_handler *on_fault);

/* Gives the firmware its IDT back. It need not be called before cpu_enter() if the firmware is gone. */
void early_trap_end(void);

/* For trap.S. A handler's address is 0 if the firmware has none. */
extern uintptr_t early_trap_firmware_handlers[EXCEPTION_VECTORS];
void early_trap_dispatch(struct trap_frame *frame);
