/* Everything that bareperf.efi asks of UEFI. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch/x86/nodes.h"
#include "arch/x86/paging.h"
#include "lib/base/text.h"
#include "lib/job/uart_setup.h"

/* The image's own entry point, called by efi_main(). Anything but 0 reaches the shell as an error. */
int app_main(void);

/* ---- Before ExitBootServices() ---- */

void firmware_stall(uint32_t microseconds);

/* The boot manager arms the watchdog for five minutes before it starts us. */
void firmware_disarm_watchdog(void);

/* Prints through ConOut, which is every console. A "screen" is any console that is not a serial port. */
void firmware_print(const char *bytes, size_t size);
void firmware_print_on_screens(const char *bytes, size_t size);
bool firmware_has_console(void);
bool firmware_has_screen(void);
void firmware_clear_screens(void);

/* Opens the first Serial I/O device, and disconnects the console from it. Until then, writes are dropped. */
bool firmware_serial_open(void);
void firmware_serial_write(const char *bytes, size_t size);

/* Waits for at least one byte, from a keyboard or from that serial device. */
size_t firmware_read_input(uint8_t *bytes, size_t capacity);

/* Takes one such byte, if it comes in time. */
void firmware_wait_for_key(unsigned seconds);

/*
 * Reads a file in our image's folder into pages that are never freed. A missing file is not an error:
 * `contents->next` is then NULL. Returns false if the file cannot be read.
 */
bool firmware_read_file(const char *name, struct bytes *contents);

/* The same for the last `limit` bytes of a file in the root folder. Empty if it cannot be read. */
struct bytes firmware_read_log(const char *name, size_t limit);

/* The file is in the root folder of our image's volume, and is created if need be. */
/* If the disk fills, what fits is kept, and `if_full` replaces the end of the file. */
bool firmware_append_to_file(const char *name, const char *bytes, size_t size, const char *if_full,
                             struct text *error);

/* Finds and powers up the card of a UART_PCI set-up, and turns that into UART_PORT or UART_MMIO. */
bool firmware_enable_pci_uart(struct uart_setup *setup, struct text *error);

bool firmware_started_us_from_shell(void);

/* The shell's arguments after the program's name, or a boot entry's options, as ASCII. False if too long. */
bool firmware_command_line(char *line, size_t capacity);

/* 0 if there is no clock. */
int64_t firmware_unix_time(void);

/* NULL until the firmware has published its ACPI tables. */
const void *firmware_acpi_rsdp(void);

struct firmware_facts {
    char vendor[64];
    uint32_t revision, uefi_revision;
    const void *acpi_rsdp;
    int64_t unix_time;   /* 0 if there is no clock */
    uintptr_t low_pages; /* under 640 KiB, for the other CPUs' start-up code; 0 if there are none free */
    uintptr_t image_base, image_size;
};

bool firmware_is_u_boot(const struct firmware_facts *facts);

/* Also allocates `low_pages`, unless the count is 0. */
void firmware_get_facts(struct firmware_facts *facts, unsigned low_page_count);

/*
 * Allocates most of each node's largest free range, with that of `home` first. That one becomes `memory`, and
 * holds page tables that map all RAM, the first 4 GiB and the runtime services.
 */
bool firmware_claim_memory(struct nodes *nodes, const struct acpi *acpi, uint32_t home, struct arena *memory,
                           struct paging *paging, struct text *error);

/*
 * Takes the other processors out of the firmware's use, so that we may reset them; and has it restart them.
 * The first is false if the firmware refuses.
 */
bool firmware_withdraw_processors(void);
void firmware_restore_processors(void);

/* If this fails, only a reset is safe. */
bool firmware_exit_boot_services(struct text *error);

/* The alternative to exiting: stops the firmware's timer and masks interrupts, so that none of it runs. */
void firmware_suspend(void);
void firmware_resume(void);

/* ---- At any time ---- */

void firmware_power_off(void);
void firmware_restart(void);
