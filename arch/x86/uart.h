/* The 16550 at COM1. No wait is unbounded, so a missing or stuck port loses output but not the run. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UART_ISA_IRQ 4U

/* Keeps the firmware's speed if it has set one, and else uses 115200 baud. Needs the TSC. */
void uart_open(void);

void uart_write(const char *bytes, size_t size);

/* Waits until the last byte has left. */
void uart_drain(void);

/* False if nothing has arrived. Safe in an NMI. */
bool uart_read(uint8_t *byte);

/* Whether a byte that arrives raises UART_ISA_IRQ. */
void uart_interrupt_on_input(bool enabled);
