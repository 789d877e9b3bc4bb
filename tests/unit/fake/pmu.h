/*
 * A processor for the driver to run on: CPUID, the PMU's registers, LVTPC, the TSC and NMIs. It is as strict
 * as the manuals, and fails the test on a #GP that the driver would not survive. It takes its numbers from
 * the manuals and none from pmu/, so that a wrong one there shows.
 *
 * Each instruction takes one tick of a 1 GHz TSC, runs in ring 0, and causes:
 *     instructions 1, reference cycles 2, cycles 3, an offcore event its filter's low byte, any other its
 * umask
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define FAKE_TSC_HZ UINT64_C(1000000000)
#define FAKE_FIXED  32U /* the first fixed counter's number, as in the global control */
#define FAKE_NEVER  UINT64_MAX

enum fake_vendor {
    FAKE_INTEL,
    FAKE_ZX_C, /* Intel's registers, but a status bit clears only while its global enable is on */
    FAKE_AMD,
};

struct fake_model {
    const char *name;
    enum fake_vendor vendor;
    uint32_t signature;
    unsigned version; /* on AMD, 0 is legacy, 1 has PerfCtrExtCore and 2 is PerfMonV2 */
    unsigned general, fixed, width;
    bool full_width_writes;
    bool needs_late_unmask; /* sends a spurious NMI if LVTPC is unmasked before the acknowledgement */
};

/* One of each kind of PMU, ending in a NULL name. */
extern const struct fake_model fake_models[];

struct fake_registers {
    uint64_t selects[FAKE_FIXED];
    uint64_t counters[2 * FAKE_FIXED];
    uint64_t fixed_control, global_control, global_status, debug_control;
    uint64_t offcore[2];
    uint64_t lvtpc;
};

struct fake_pmu {
    struct fake_model model;
    struct fake_registers registers;

    /* ---- Set by a test ---- */
    void (*nmi_handler)(void);
    const char *hypervisor; /* its CPUID signature */
    uint64_t access_cost;   /* the instructions that each register access retires */
    uint64_t access_ticks;  /* and the time that it takes besides, unless it is RDTSC */
    uint64_t skid;          /* instructions from an overflow to its NMI; FAKE_NEVER until fake_send_nmi() */
    uint64_t owned;         /* counters of the firmware's: changing one, or its controls, fails the test */
    uint64_t frozen;        /* counters that stand still, as when a host has taken them */
    uint64_t stuck_status;  /* status bits that an acknowledgement does not clear */
    bool free_handlers;     /* accesses inside an NMI retire no instructions */
    bool ignores_writes;    /* as stock QEMU does */
    bool (*refuses)(uint32_t msr, uint64_t value); /* which further writes raise #GP */

    /*
     * An injection point is either side of a register access, or the start of a basic block of the code under
     * test. Those inside an NMI do not count. Point number `nmi_point` gets an NMI.
     */
    uint64_t points, nmi_point;

    /* ---- Read by a test ---- */
    uint64_t tsc, accesses;
    uint64_t nmis, spurious_nmis, refusals;
    bool pmi_in_flight;
    uintptr_t run_ip; /* 0 outside pmc_read_around_run() */

    uint64_t skid_left;
    bool in_nmi, nmi_latched;
};

extern struct fake_pmu fake;

/* As after a reset, with no cost or skid. */
void fake_reset(const char *model);

/* Retires instructions, taking the NMIs that they cause. */
void fake_run(uint64_t instructions);

/* An NMI now, which any PMI in flight merges with. */
void fake_send_nmi(void);

uint32_t fake_apic_read(void *context, uint32_t offset);
void fake_apic_write(void *context, uint32_t offset, uint32_t value);
