/* Everything that bareperf.efi asks of UEFI. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch/x86/paging.h"
#include "lib/job/uart_setup.h"

/* The application's entry point, which boot/ calls. What it returns goes back to the shell. */
int app_main(void);

/* ---- Under boot services ---- */

void firmware_stall(uint32_t microseconds);

/* The boot manager arms it for five minutes. */
void firmware_disarm_watchdog(void);

/* On every console, or only on those that are no serial line. */
void firmware_print(const char *bytes, size_t size);
void firmware_print_on_screens(const char *bytes, size_t size);
bool firmware_has_screen(void);
void firmware_clear_screens(void);

/* Takes the firmware's first serial line away from its console. Until then, writing does nothing. */
bool firmware_serial_open(void);
void firmware_serial_write(const char *bytes, size_t size);

/* Waits for at least one byte, from a keyboard or that line. */
size_t firmware_read_input(uint8_t *bytes, size_t capacity);

/* A file beside our image, in memory that stays ours. `next` is NULL if there is none; false if it is
 * unreadable. */
bool firmware_read_file(const char *name, struct bytes *contents);

/* To a file at the top of our image's volume. Returns NULL, or the cause of a failure. */
const char *firmware_append_file(const char *name, const char *bytes, size_t size);

/* Wakes a UART_PCI card, and turns its set-up into a port's or memory's. Returns NULL, or the cause of a
 * failure. */
const char *firmware_find_pci_uart(struct uart_setup *setup);

/* The shell's arguments after the program's name, or a boot entry's options, as ASCII. False if too long. */
bool firmware_command_line(char *line, size_t capacity);

/* NULL until the firmware has published its tables. */
const void *firmware_acpi_rsdp(void);

struct firmware_facts {
    char vendor[64];
    const void *acpi_rsdp;
    int64_t unix_time;   /* 0 if there is no clock */
    uintptr_t low_pages; /* for starting the other CPUs; 0 if none could be had */
    uintptr_t image_base, image_size;
};

void firmware_learn(struct firmware_facts *facts, unsigned low_page_count);

/*
 * `memory` gets most of the largest free range, and `paging` tables that hold all RAM, the first 4 GiB and
 * the runtime services. Returns NULL, or the cause of a failure.
 */
const char *firmware_take_memory(struct arena *memory, struct paging *paging);

/* Leaves boot services. Returns NULL, or the cause of a failure, after which only a reset is safe. */
const char *firmware_leave(void);

/* Instead of leaving: stops its timer and masks interrupts, so that none of it runs until it is resumed. */
void firmware_suspend(void);
void firmware_resume(void);

/* ---- At any time ---- */

void firmware_power_off(void);
void firmware_restart(void);
