#include "app/program/marks.h"

#include <stdlib.h>

#include "lib/base/bits.h"
#include "lib/util/message.h"

#define MAX_REGIONS 256U

static struct bp_region *find_or_add(struct marks *marks, const char *name)
{
    struct bp_region **link = region_find(&marks->regions, name);
    void *memory =
        *link || marks->region_count == MAX_REGIONS ? NULL : malloc(region_bytes(marks->event_count));
    if (memory) {
        *link = region_create(memory, name, marks->event_count);
        marks->region_count++;
    }
    return *link;
}

void marks_visit(struct marks *marks, struct visits **visits, enum bareperf_mark_kind kind, const char *name,
                 uint64_t (*read)(const void *context, unsigned event), const void *context)
{
    if (marks->rotates)
        marks->problem = "the events took turns on the counters; count fewer, or give stat --passes";
    if (marks->problem)
        return;
    struct bp_region *region = find_or_add(marks, name);
    if (!*visits)
        *visits = calloc(1, visits_bytes(marks->event_count));
    if (!region || !*visits)
        marks->problem = "there are more than 256, or than our memory holds";
    else
        (kind == BAREPERF_BEGIN ? visit_begin : visit_end)(
            *visits, region, &(struct visit_counts){read, context, marks->events});
}

void marks_end_thread(struct visits **visits)
{
    for (unsigned i = 0; *visits && i < min_u64((*visits)->depth, BP_MAX_NESTING); i++)
        (*visits)->open[i]->unmatched++;
    free(*visits);
    *visits = NULL;
}

void marks_send(const struct marks *marks, event_set events, struct capture_writer *writer)
{
    if (marks->problem)
        remark("the program's regions were not measured, as %s", marks->problem);
    else
        regions_dump(marks->regions, events, writer);
}

void marks_clear(struct marks *marks)
{
    for (struct bp_region *next; marks->regions; marks->regions = next) {
        next = marks->regions->next;
        free(marks->regions);
    }
}
