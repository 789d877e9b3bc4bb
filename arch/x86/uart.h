/* A 16550. No wait is unbounded, so a missing or stuck port loses output but not the run. */
#pragma once

#include "lib/job/uart_setup.h"

/* Makes it the one that the others use, if it answers. Changes nothing in it. Needs the TSC. */
bool uart_choose(const struct uart_setup *candidate);

/* Until this, nothing is written or read. It keeps the firmware's speed, unless the set-up has its own. */
void uart_open(void);

void uart_write(const char *bytes, size_t size);

/* Waits until the last byte has left. */
void uart_drain(void);

/* False if nothing has arrived. Safe in an NMI. */
bool uart_read(uint8_t *byte);

/* Known only for the PC's four ports; for others it is NO_ISA_IRQ. */
unsigned uart_isa_irq(void);

/* Whether a byte that arrives raises that. */
void uart_interrupt_on_input(bool enabled);
