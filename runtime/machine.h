/* The machine once it is ours. */
#pragma once

#include "arch/x86/smp.h"
#include "boot/firmware.h"
#include "include/bareperf.h"
#include "lib/base/bytes.h"
#include "lib/job/avoid.h"
#include "lib/job/link.h"
#include "lib/job/settings.h"

enum job_origin {
    JOB_TYPED,     /* in the shell or a boot entry, or on the serial line */
    JOB_FROM_HOST, /* our host command started this QEMU, so nobody reads the screen */
    JOB_FROM_FILE,
};

struct machine {
    struct firmware_facts firmware;
    struct acpi acpi;
    unsigned avoided;     /* of enum avoided */
    struct arena memory;  /* that of the node in use */
    struct nodes nodes;   /* the others'. The first is the boot CPU's */
    unsigned node_in_use; /* an index of those */
    struct paging paging;
    struct smp smp;
    uint64_t boot_tsc;
    struct uart_setup uart;
    enum job_origin origin;
    bool owes_processors; /* to a firmware that is still running */
    bool is_serving;
    bool is_damaged; /* by a program, so it must not run another */

    /* The job's. */
    struct bytes job_files; /* those that a host sent */
    const void *event_tables;
    size_t event_tables_size;
    void (*abandon_job)(enum status status); /* does not return; NULL outside a job */
};

extern struct machine machine;

/* Reads ACPI's tables, less what is to be avoided from now on. */
void machine_read_acpi(unsigned avoided);

/* Makes `machine.memory` that node's. False if it has none, and then the first node's is used. */
bool machine_use_node(uint64_t id);
void machine_use_first_node(void);

/* The node that `machine.memory` is on. */
uint32_t machine_node(void);

/* Where malloc() takes from, which is always the first node. */
struct arena *machine_heap(void);

/* Ends a message that memory is short. Empty unless the host's --memory would help. */
const char *machine_memory_advice(void);

/* Sends all output to COM1 from now on, which is where the host command listens to its guests. */
void machine_use_com1(void);

/* Has the firmware restart its processors. That can go wrong, so save any results first. */
void machine_give_back_processors(void);

/* Ends the capture. Then it ends QEMU, powers off after a job file, or waits for a key and restarts. */
_Noreturn void machine_finish(enum status status);

/* Ends the job from deep inside it, as when memory runs out. Outside a job, it ends the run. */
_Noreturn void machine_abandon_job(enum status status);

/* Reads the job's files from beside bareperf.efi, while the firmware can still do that. */
enum status machine_read_files(const struct settings *settings);

/* NULL if the job has no such file. The memory lasts as long as the job. */
const void *machine_file(const char *name, size_t *size);

/* What the library needs to run on `cpu`. */
struct bp_platform machine_platform(const struct cpu *cpu);
