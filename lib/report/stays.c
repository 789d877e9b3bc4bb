/* A boot's longest stays, which show the waits that call no service, and those from before the driver. */
#include <stdlib.h>

#include "lib/base/bits.h"
#include "lib/report/boot_parts.h"

#define MAX_STRAYS    2U /* samples elsewhere, as in a timer's handler, that do not end a stay */
#define SHOWN_CALLERS 4U
#define DEVICE_SHARE  10U /* a device is named if it has one part in this many of the stay */

struct scratch {
    struct askers askers;
    uint64_t *by_caller, *by_cause; /* zero between two stays */
};

static bool are_alike(const struct profile *profile, const struct askers *askers, uint32_t one,
                      uint32_t other)
{
    return askers->image[askers->frame[one]] == askers->image[askers->frame[other]] &&
           profile_cause(profile, one)->kind == profile_cause(profile, other)->kind;
}

/* Stacks are summed by caller, as the address itself wanders. */
static void describe(struct stay *stay, const struct profile *profile, const struct sample_record *first,
                     const struct sample_record *last, const struct scratch *scratch)
{
    uint64_t most = 0, most_of_a_device = stay->duration_ns / DEVICE_SHARE;
    const struct cause *device = NULL, *other = NULL;
    for (const struct sample_record *sample = first; sample <= last; sample++) {
        const struct frame *frame = &profile->frames.items[sample->frame];
        const struct cause *cause = profile_cause(profile, sample->frame);
        if (!are_alike(profile, &scratch->askers, sample->frame, first->frame))
            continue;
        const uint64_t of_stack = scratch->by_caller[frame->caller] += sample->weight;
        const uint64_t of_cause = scratch->by_cause[frame->cause] += sample->weight;
        stay->frame = of_stack >= most ? sample->frame : stay->frame;
        most = max_u64(most, of_stack);
        if (cause->access.space && of_cause >= most_of_a_device) {
            device = cause;
            most_of_a_device = of_cause;
        }
        other = other && !other->access.space ? other : cause;
    }
    stay->cause = device ? device : other;
    for (const struct sample_record *sample = first; sample <= last; sample++) {
        const struct frame *frame = &profile->frames.items[sample->frame];
        scratch->by_caller[frame->caller] = scratch->by_cause[frame->cause] = 0;
    }
}

stays stays_find(const struct profile *profile)
{
    const struct sample_record *first = profile->wall_samples.items,
                               *end = first + profile->wall_samples.count;
    struct scratch scratch = {askers_find(profile), allocate(profile->frames.count + 1, sizeof(uint64_t)),
                              allocate(profile->causes.count + 1, sizeof(uint64_t))};
    stays list = {0};
    for (const struct sample_record *last; first < end; first = last + 1) {
        last = first;
        for (const struct sample_record *next = first + 1;
             next < end && next <= last + MAX_STRAYS + 1 && next->time_ns >= last->time_ns; next++)
            if (are_alike(profile, &scratch.askers, next->frame, first->frame))
                last = next;
        struct stay *stay = vector_add(&list);
        stay->began_ns = first->time_ns - first->weight;
        stay->duration_ns = last->time_ns - stay->began_ns;
        stay->module = askers_module(&scratch.askers, first->frame);
        describe(stay, profile, first, last, &scratch);
    }
    askers_free(&scratch.askers);
    free(scratch.by_caller);
    free(scratch.by_cause);
    return list;
}

void print_stay_cause(FILE *out, const struct stay *stay)
{
    static const char *const phrases[CAUSE_KINDS] = {
        [CAUSE_WORK] = "of work, for",       [CAUSE_DELAY] = "in a delay loop, from",
        [CAUSE_DEVICE] = "at a device, for", [CAUSE_IDLE] = "idle, for",
        [CAUSE_SMM] = "in SMM, under",       [CAUSE_UNKNOWN] = "of unknown cause, in",
    };
    const struct access *access = &stay->cause->access;
    fprintf(out, "%s ms %s %s", grouped((stay->duration_ns + 500000) / 1000000).chars,
            phrases[stay->cause->kind], stay->module);
    if (access->space) {
        fprintf(out, ", which %s %s", access->is_write ? "writes" : "reads",
                access->space == SPACE_PORT ? "port " : "");
        print_device(out, stay->cause);
    }
    fputc('\n', out);
}

static int by_duration(const void *left, const void *right)
{
    const struct stay *a = left, *b = right;
    if (a->duration_ns != b->duration_ns)
        return a->duration_ns > b->duration_ns ? -1 : 1;
    return (a->began_ns > b->began_ns) - (a->began_ns < b->began_ns);
}

void print_stays(FILE *out, const struct profile *profile, size_t rows)
{
    const stays list = stays_find(profile);
    if (!list.count)
        return;
    qsort(list.items, list.count, sizeof *list.items, by_duration);
    fprintf(out, "\n%10s %10s  longest stays in one module, and the heaviest stack\n", "ms", "at ms");
    for (const struct stay *stay = list.items; stay < list.items + min_u64(list.count, rows); stay++) {
        fprintf(out, "%10.1f %10.1f  ", ms(stay->duration_ns), ms(stay->began_ns));
        print_stack(out, profile, stay->frame, SHOWN_CALLERS);
        if (profile->causes.count) {
            fprintf(out, "%25s", "");
            print_stay_cause(out, stay);
        }
    }
    free(list.items);
}
