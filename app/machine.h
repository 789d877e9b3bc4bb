/* The machine once it is ours. */
#pragma once

#include "arch/x86/smp.h"
#include "boot/firmware.h"
#include "include/bareperf.h"
#include "lib/bytes.h"
#include "lib/link.h"
#include "lib/message.h"

struct machine {
    struct firmware_facts firmware;
    struct acpi acpi;
    struct arena memory;
    struct paging paging;
    struct smp smp;
    uint64_t boot_tsc;
    bool unattended; /* the job came through fw_cfg, so nobody is there to read the screen */

    /* The job's. */
    struct bytes job_files; /* those that came over the serial line */
    const void *event_tables;
    size_t event_tables_size;
};

extern struct machine machine;

/* Leaves the firmware, takes every CPU, and runs `job` on the first. Its result ends the run. */
_Noreturn void machine_take_over(enum status (*job)(struct cpu *cpu));

/* Ends the capture, and then QEMU; or waits for a key and restarts. */
_Noreturn void machine_finish(enum status status);

/* NULL if the host passed no such file. The memory lasts as long as the job. */
const void *machine_file(const char *name, size_t *size);

/* What the library needs to run on `cpu`. */
struct bp_platform machine_platform(const struct cpu *cpu);
