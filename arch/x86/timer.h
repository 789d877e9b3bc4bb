/* A one-shot timer that raises an NMI: the HPET, or else the PIT. The local APIC's timer cannot. */
#pragma once

#include "arch/x86/acpi.h"
#include "arch/x86/cpu.h"

#define TIMER_ISA_IRQ 0U

struct timer;

struct timer_device {
    const char *name;
    uint32_t max_ticks;
    uint64_t (*open)(const struct timer *timer); /* its rate; 0 if it is absent */
    void (*arm)(const struct timer *timer);
    bool (*expired)(const struct timer *timer);
    void (*close)(const struct timer *timer);
    bool is_in_core; /* it needs no I/O APIC, and stops while the CPU is halted */
};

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
/* Takes that one device, if its NMI arrives. */
bool timer_open_device(struct timer *timer, const struct timer_device *device, const struct acpi *acpi,
                       struct cpu *cpu);
void timer_close(struct timer *timer);

static inline bool timer_is_in_core(const struct timer *timer)
{
    return timer->device && timer->device->is_in_core;
}

/* Masks its line, and waits for any NMI on its way. */
void timer_mute(const struct timer *timer);

const char *timer_name(const struct timer *timer);

/* Safe in an NMI. A delay beyond the device's range (55 ms for the PIT) fires early. */
void timer_arm(struct timer *timer, uint64_t nanoseconds);
bool timer_expired(const struct timer *timer);

/* Whether the HPET runs, for a firmware that reads its counter. That sets up its own tick again. */
uint32_t timer_save_hpet(const struct acpi *acpi);
void timer_restore_hpet(const struct acpi *acpi, uint32_t config);
