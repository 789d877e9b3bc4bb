/* What an event of unknown meaning counts in each benchmark. */
#include <stdio.h>

#include "lab/verify/probe.h"
#include "lib/report/parts.h"
#include "pmu/show/show.h"

static void print_responses(const struct rig *rig, struct probe *probe)
{
    const struct benchmark *all = rig->benchmarks.all;
    show_encoding(stdout, &probe->event);
    printf("  %-12s %15s %14s\n", "benchmark", "count", "per operation");
    for (const struct benchmark *benchmark = all; benchmark < all + DISTINCT_BENCHMARKS; benchmark++) {
        if (!benchmark->run)
            continue;
        uint64_t count = probe_measure(probe, benchmark, 0).count;
        printf("  %-12s %15s %14.3f%s\n", benchmark->name, grouped(count).chars, (double)count / OPERATIONS,
               probe->modelled ? "  (modelled)" : "");
    }
}

enum status verify_responses(const struct rig *rig, const char *events, unsigned count)
{
    enum status status = STATUS_OK;
    for (unsigned i = 0; i < count; i++) {
        struct probe *probe = probe_open(rig, events, i, ANY_COUNTER);
        printf("\n%s: ", probe->event.name);
        if (probe->state == PROBE_READY)
            print_responses(rig, probe);
        else
            printf("%s: %s\n", probe->state == PROBE_ABSENT ? "absent" : "FAILED", probe->problem);
        if (probe->state != PROBE_READY && probe->state != PROBE_ABSENT)
            status = fail(STATUS_FAILED, "%s", probe->problem);
        probe_close(probe);
    }
    return status;
}
