/* A boot's time in SMM, by the code that raised or suffered the SMIs. */
#include <stdlib.h>

#include "lib/base/bits.h"
#include "lib/report/boot_parts.h"

#define SHOWN_CALLERS 2U

struct smm_row {
    uint32_t asker;
    uint64_t ns, count, longest_ns;
};

typedef VECTOR(struct smm_row) smm_rows;

static struct smm_row *row_of(smm_rows *rows, const struct profile *profile, uint32_t asker)
{
    const struct symbols symbols = profile_symbols(profile);
    const struct symbol *function = symbols_find(symbols, profile->frames.items[asker].address);
    for (struct smm_row *row = rows->items; row < rows->items + rows->count; row++)
        if (row->asker == asker ||
            (function && function == symbols_find(symbols, profile->frames.items[row->asker].address)))
            return row;
    struct smm_row *row = vector_add(rows);
    row->asker = asker;
    return row;
}

static smm_rows gather(const struct profile *profile)
{
    const struct profile_event *time = boot_processor_time(profile);
    struct askers askers = askers_find(profile);
    smm_rows rows = {0};
    for (uint32_t frame = 1; frame < time->by_frame.count; frame++)
        if (time->by_frame.items[frame].samples && profile_cause(profile, frame)->kind == CAUSE_SMM)
            row_of(&rows, profile, askers.frame[frame] ? askers.frame[frame] : frame)->ns +=
                time->by_frame.items[frame].weight;
    for (const struct span *span = profile->spans.items; span < profile->spans.items + profile->spans.count;
         span++) {
        if (span->kind != SPAN_SMM || !span->caller || profile->is_excerpt)
            continue;
        struct smm_row *row =
            row_of(&rows, profile, askers.frame[span->caller] ? askers.frame[span->caller] : span->caller);
        row->count += span->calls;
        row->longest_ns = max_u64(row->longest_ns, span->duration_ns);
    }
    askers_free(&askers);
    return rows;
}

static int by_time(const void *left, const void *right)
{
    const struct smm_row *a = left, *b = right;
    return a->ns != b->ns ? (a->ns < b->ns) - (a->ns > b->ns) : (int)a->asker - (int)b->asker;
}

void print_smm(FILE *out, const struct profile *profile, size_t rows)
{
    const smm_rows list = gather(profile);
    if (!list.count)
        return;
    qsort(list.items, list.count, sizeof *list.items, by_time);
    fprintf(out, "\n%10s %10s %11s  in SMM, by the code that raised or suffered the SMIs\n", "ms",
            "about SMIs", "longest ms");
    for (const struct smm_row *row = list.items; row < list.items + min_u64(list.count, rows); row++) {
        char longest[32] = "-";
        if (row->longest_ns)
            snprintf(longest, sizeof longest, ">= %.3f", ms(row->longest_ns));
        fprintf(out, "%10.1f %10s %11s  ", ms(row->ns), row->count ? grouped(row->count).chars : "-",
                longest);
        print_stack(out, profile, row->asker, SHOWN_CALLERS);
    }
    free(list.items);
}
