/* One thing that `doctor` tries. */
#pragma once

#include "arch/x86/cpu.h"
#include "lib/job/settings.h"

enum outcome {
    OUTCOME_PASSED,
    OUTCOME_ABSENT, /* the machine has no such thing, which is no fault */
    OUTCOME_FAILED,
};

struct step {
    const char *name;
    bool (*applies)(void); /* if it can tell with no risk that there is nothing to try; or NULL */
    enum outcome (*try)(const struct step *step);
    unsigned remedy;  /* of enum avoided: what keeps a job clear of this step */
    const char *uart; /* if it probes a UART: what --uart calls that, or "" */
};

/* What the steps share. */
struct examination {
    const struct settings *settings;
    struct cpu *cpu;                  /* NULL until the machine is taken over */
    unsigned avoided;                 /* so far */
    char uart_option[64];             /* the UART that was chosen, as --uart names it */
    bool uart_is_usual;               /* a job would find it unaided */
    bool has_timer, has_pmu, has_pmi; /* each has passed its step */
};

extern struct examination examination;

/* Each list ends with a step that has no name. The first needs no heap, and the second needs the machine. */
extern const struct step firmware_steps[], machine_steps[];

/* For a target that has chosen its UART and been taken over already. */
extern const struct step table_steps[];

/* The processor and the firmware, as we found them. */
void doctor_describe_machine(void);
