/* What each visit to a region cost: a summary, and its histogram. */
#include "lib/base/bits.h"
#include "lib/report/parts.h"

#define MAX_BARS 16U

/* Too many buckets are merged with their neighbours. */
static struct bucket bar_at(const struct region_row *row, size_t first, size_t per_bar)
{
    struct bucket bar = {.low = row->buckets.items[first].low};
    for (size_t i = first; i < min_u64(first + per_bar, row->buckets.count); i++) {
        bar.high = row->buckets.items[i].high;
        bar.count += row->buckets.items[i].count;
    }
    return bar;
}

static void print_bars(FILE *out, const struct region_row *row)
{
    size_t per_bar = (row->buckets.count + MAX_BARS - 1) / MAX_BARS;
    uint64_t largest = 0;
    for (size_t i = 0; i < row->buckets.count; i += per_bar)
        largest = max_u64(largest, bar_at(row, i, per_bar).count);
    for (size_t i = 0; i < row->buckets.count; i += per_bar) {
        struct bucket bar = bar_at(row, i, per_bar);
        print_share(out, (struct cost){bar.count, bar.count}, largest, (struct cost){row->count, row->count});
        fputs(grouped(bar.low).chars, out);
        if (bar.high != bar.low)
            fprintf(out, " to %s", grouped(bar.high).chars);
        fputc('\n', out);
    }
}

void report_regions(FILE *out, const struct profile *profile)
{
    for (size_t i = 0; i < profile->regions.count; i++) {
        const struct region_row *row = &profile->regions.items[i];
        const struct event_record *event = &profile->events[row->event].record;

        fprintf(out, "\n Region %s, %s%s%s: %s visits", row->name, event->name,
                event->flags & EVENT_CLOCK ? " (ns)" : "", event->flags & EVENT_MODELLED ? " (modelled)" : "",
                grouped(row->count).chars);
        if (row->count)
            fprintf(out, "; min %s, median %s, p99 %s, max %s", grouped(row->minimum).chars,
                    grouped(row->median).chars, grouped(row->p99).chars, grouped(row->maximum).chars);
        if (row->total)
            fprintf(out, "; %s in all", grouped(row->total).chars);
        if (row->unmatched)
            fprintf(out, "; %s unmatched calls left out", grouped(row->unmatched).chars);
        fputc('\n', out);
        if (row->buckets.count > 1)
            print_bars(out, row);
    }
}
