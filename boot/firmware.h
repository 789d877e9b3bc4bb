/* Everything that bareperf.efi asks of UEFI. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch/x86/paging.h"

/* The application's entry point, which boot/ calls. What it returns goes back to the shell. */
int app_main(void);

/* ---- Under boot services ---- */

void firmware_print(const char *bytes, size_t size);
void firmware_stall(uint32_t microseconds);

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
 * Leaves boot services. `memory` gets the largest free range, and `paging` tables that hold all RAM, the
 * first 4 GiB and the runtime services. Returns NULL, or the cause of a failure, after which only a reset is
 * safe.
 */
const char *firmware_leave(struct arena *memory, struct paging *paging);

/* ---- At any time ---- */

void firmware_power_off(void);
void firmware_restart(void);
