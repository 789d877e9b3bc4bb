/* A one-shot timer that raises an NMI: the HPET, or else the PIT. The local APIC's timer cannot. */
#pragma once

#include "arch/x86/acpi.h"
#include "arch/x86/cpu.h"

#define TIMER_ISA_IRQ 0U

struct timer {
    const struct timer_device *device; /* NULL while closed */
    const struct acpi *acpi;
    uint64_t hz;
    uint32_t armed_ticks;
};

/* Takes the first device whose NMI really arrives at `cpu`, the caller's. */
bool timer_open(struct timer *timer, const struct acpi *acpi, struct cpu *cpu);
/* The same beside a firmware that is still running: what that uses is left alone, and struck from `acpi`. */
bool timer_open_unused(struct timer *timer, struct acpi *acpi, struct cpu *cpu);
void timer_close(struct timer *timer);

/* Masks its line, and waits for any NMI on its way. */
void timer_mute(const struct timer *timer);

const char *timer_name(const struct timer *timer);

/* Safe in an NMI. A delay beyond the device's range (55 ms for the PIT) fires early. */
void timer_arm(struct timer *timer, uint64_t nanoseconds);
bool timer_expired(const struct timer *timer);

/* Whether the HPET runs, for a firmware that reads its counter. That sets up its own tick again. */
uint32_t timer_save_hpet(const struct acpi *acpi);
void timer_restore_hpet(const struct acpi *acpi, uint32_t config);
