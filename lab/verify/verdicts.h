/* The table of findings: a row for each check, and what they add up to. */
#pragma once

#include "lab/verify/expected.h"

struct verdicts {
    unsigned passed, failed, absent, skipped;
    char *failures; /* their names, from malloc */
};

struct finding {
    const char *name;
    const char *benchmark;
    struct range expected;
    uint64_t measured;
    const char *control; /* NULL if there is none */
    uint64_t control_limit, control_measured;
    bool modelled;
    const char *note; /* optional */
};

void verdicts_heading(const char *subject);

/* It passes if both counts are as expected. */
void verdicts_judge(struct verdicts *verdicts, const struct finding *finding);

/* Neither is a pass: the core lacks the event, or has it but the check cannot be made here. */
void verdicts_absent(struct verdicts *verdicts, const char *name, const char *why);
void verdicts_skip(struct verdicts *verdicts, const char *name, const char *why);

/* True if the probe is ready. If not, that is the check's verdict. */
bool verdicts_admit(struct verdicts *verdicts, const char *name, const struct probe *probe);

/* Prints the totals, and fails if any check did. */
enum status verdicts_close(struct verdicts *verdicts);
