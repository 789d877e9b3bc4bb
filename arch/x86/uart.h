/* A 16550. No wait is unbounded, so a missing or stuck port loses output but not the run. */
#pragma once

#include "lib/job/uart_setup.h"

/* Selects this UART for the calls below, if it answers. It writes no register. The TSC must be calibrated. */
bool uart_choose(const struct uart_setup *candidate);

/* Until this, nothing is written or read. It keeps the firmware's speed, unless the set-up has its own. */
void uart_open(void);

void uart_write(const char *bytes, size_t size);

/* Waits until the last byte has left. */
void uart_drain(void);

/* Changing this discards what has arrived. */
void uart_use_fifo(bool enabled);

/* False if nothing has arrived, or the input is held. Context: any, NMI included. */
bool uart_read(uint8_t *byte);

/* Its ISA interrupt line. That is known only for the PC's four ports; for others it is NO_ISA_IRQ. */
unsigned uart_isa_irq(void);

/* Whether a byte that arrives raises the interrupt. */
void uart_interrupt_on_input(bool enabled);

/* Context: any. These need only a chosen UART, which may be the firmware's. */
bool uart_has_input(void);
uint8_t uart_take_input(void);

/* Context: any. If a byte is waiting, makes a new edge for it. */
void uart_repeat_interrupt(void);

/* Raises it as soon as the transmitter is empty, to test the line. uart_interrupt_on_input() ends that. */
void uart_raise_interrupt(void);

/* Holding the input keeps it from an NMI handler that polls the UART, and turns the interrupt off. */
void uart_hold_input(void);
bool uart_read_held(uint8_t *byte);
void uart_interrupt_while_held(bool enabled);
void uart_release_input(void);

/* While patient, a blocked transmitter is given up only if input is waiting: the host may just have been
 * stopped. */
void uart_be_patient(bool is_patient);
