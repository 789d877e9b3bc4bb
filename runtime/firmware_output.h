/*
 * The ways out that only the firmware has: its screen, its serial protocol and the disk. While the machine is
 * ours and the firmware suspended, output waits here, and goes out between jobs.
 */
#pragma once

#include "arch/x86/cpu.h"
#include "lib/job/uart_setup.h"

/* What was written so far has been shown at once. From now on it waits, until `cpu` visits the firmware. */
bool firmware_output_defer(struct cpu *cpu, struct arena *memory, enum uart_bus uart);

/* The firmware is gone, or has no part in the output. */
void firmware_output_close(void);

bool firmware_output_is_open(void);
bool firmware_output_has_screen(void);

void firmware_output_write(const char *bytes, size_t size);

/* False once a program's output must give way to the results that follow it. */
bool firmware_output_has_room(size_t size);

void firmware_output_flush(void);

/* Flushes, and forgets all that was written. With `save`, that is added to the log on the disk first. */
void firmware_output_end(bool save);

/* Flushes, and waits. */
uint8_t firmware_input_read(void);

/* Runs `task` with the firmware's services, if they are suspended; and else just runs it. */
void firmware_run(void (*task)(void));
