#include "lab/verify/verdicts.h"

#include <stdio.h>
#include <stdlib.h>

#include "lib/report/parts.h"
#include "lib/util/alloc.h"

#define COLUMNS "%-28s %-12s %22s %9s  %-12s %7s %7s  %s"

static void add_failure(struct verdicts *verdicts, const char *name)
{
    char *longer =
        verdicts->failed++ ? format_string("%s, %s", verdicts->failures, name) : format_string("%s", name);
    free(verdicts->failures);
    verdicts->failures = longer;
}

void verdicts_heading(const char *subject)
{
    printf("\n" COLUMNS "\n", subject, "benchmark", "expected", "measured", "control", "at most", "counted",
           "verdict");
}

void verdicts_judge(struct verdicts *verdicts, const struct finding *finding)
{
    struct range range = finding->expected;
    bool right = finding->measured >= range.low && finding->measured <= range.high &&
                 finding->control_measured <= finding->control_limit;
    const char *control = finding->control;
    char expected[2 * sizeof(struct number_text) + sizeof ".."];

    if (range.low == range.high)
        snprintf(expected, sizeof expected, "%s", grouped(range.low).chars);
    else
        snprintf(expected, sizeof expected, "%s..%s", grouped(range.low).chars, grouped(range.high).chars);
    printf(COLUMNS "%s%s%s\n", finding->name, finding->benchmark, expected, grouped(finding->measured).chars,
           control ? control : "", control ? grouped(finding->control_limit).chars : "",
           control ? grouped(finding->control_measured).chars : "", right ? "ok" : "FAILED",
           finding->modelled ? " (modelled)" : "", finding->note ? ", " : "",
           finding->note ? finding->note : "");
    if (right)
        verdicts->passed++;
    else
        add_failure(verdicts, finding->name);
}

static void print_unmeasured(const char *name, const char *verdict, const char *why)
{
    printf("%-28s %s: %s\n", name, verdict, why);
}

void verdicts_absent(struct verdicts *verdicts, const char *name, const char *why)
{
    verdicts->absent++;
    print_unmeasured(name, "absent", why);
}

void verdicts_skip(struct verdicts *verdicts, const char *name, const char *why)
{
    verdicts->skipped++;
    print_unmeasured(name, "skipped", why);
}

bool verdicts_admit(struct verdicts *verdicts, const char *name, const struct probe *probe)
{
    switch (probe->state) {
    case PROBE_READY:
        return true;
    case PROBE_ABSENT:
        verdicts_absent(verdicts, name, probe->problem);
        break;
    case PROBE_TAKEN:
        verdicts_skip(verdicts, name, "the register that it needs is taken, or hidden by a hypervisor");
        break;
    case PROBE_REFUSED:
        add_failure(verdicts, name);
        print_unmeasured(name, "FAILED", probe->problem);
        break;
    }
    return false;
}

enum status verdicts_close(struct verdicts *verdicts)
{
    enum status status = STATUS_OK;
    printf("\n%u passed, %u failed, %u absent, %u skipped\n", verdicts->passed, verdicts->failed,
           verdicts->absent, verdicts->skipped);
    if (verdicts->failed)
        status = fail(STATUS_FAILED, "wrong answers from %s", verdicts->failures);
    else if (!verdicts->passed)
        status = fail(STATUS_FAILED, "nothing could be checked; `bareperf info` shows who owns the counters");
    free(verdicts->failures);
    return status;
}
