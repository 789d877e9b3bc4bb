#include "sampler/visits.h"

#include "lib/base/bits.h"

struct bp_region **region_find(struct bp_region **list, const char *name)
{
    while (*list && __builtin_memcmp((*list)->name, name, text_length(name) + 1) != 0)
        list = &(*list)->next;
    return list;
}

struct bp_region *region_create(void *memory, const char *name, unsigned events)
{
    struct bp_region *region = __builtin_memset(memory, 0, region_bytes(events));
    __builtin_memcpy(region->name, name, text_length(name));
    region->event_count = events;
    return region;
}

void visit_begin(struct visits *visits, struct bp_region *region, const struct visit_counts *counts)
{
    const size_t depth = visits->depth++;
    if (depth >= BP_MAX_NESTING) {
        region->unmatched++;
        return;
    }
    visits->open[depth] = region;
    for_each_bit (event, counts->events)
        visits->began[depth * region->event_count + event] = counts->read(counts->context, event);
}

void visit_end(struct visits *visits, struct bp_region *region, const struct visit_counts *counts)
{
    if (visits->depth > BP_MAX_NESTING) {
        visits->depth--;
        return;
    }

    /* Inner regions that were left open, as by an early return, end here unmeasured. */
    unsigned depth = visits->depth;
    while (depth && visits->open[depth - 1] != region)
        depth--;
    if (!depth) {
        region->unmatched++;
        return;
    }
    while (visits->depth > depth)
        visits->open[--visits->depth]->unmatched++;

    const uint64_t *began = &visits->began[(size_t)--visits->depth * region->event_count];
    for_each_bit (event, counts->events) {
        const int64_t cost = (int64_t)(counts->read(counts->context, event) - began[event]);
        histogram_add(&region->costs[event], cost > 0 ? (uint64_t)cost : 0);
    }
}

bool bp_region_summary(const struct bp_region *region, unsigned event, struct bp_summary *summary)
{
    if (event >= region->event_count)
        return false;
    const struct histogram *costs = &region->costs[event];
    *summary = (struct bp_summary){
        .count = costs->count,
        .minimum = costs->minimum,
        .maximum = costs->maximum,
        .median = histogram_percentile(costs, 50),
        .p99 = histogram_percentile(costs, 99),
        .unmatched = region->unmatched,
    };
    return true;
}

bool bp_region_bucket(const struct bp_region *region, unsigned event, unsigned index,
                      struct bp_bucket *bucket)
{
    for (unsigned i = 0; event < region->event_count && i < HISTOGRAM_BUCKETS; i++) {
        const struct histogram *costs = &region->costs[event];
        if (costs->buckets[i] && index-- == 0) {
            *bucket =
                (struct bp_bucket){histogram_low(costs, i), histogram_high(costs, i), costs->buckets[i]};
            return true;
        }
    }
    return false;
}

static void dump_region(struct capture_writer *writer, const struct bp_region *region, unsigned event,
                        unsigned row)
{
    struct bp_summary summary;
    if (!bp_region_summary(region, event, &summary))
        return;
    uint64_t numbers[] = {
        row,         event,           summary.count,     summary.minimum,           summary.median,
        summary.p99, summary.maximum, summary.unmatched, region->costs[event].total};
    capture_open(writer, RECORD_REGION);
    capture_string(writer, region->name);
    for (unsigned i = 0; i < LENGTH(numbers); i++)
        capture_number(writer, numbers[i]);
    capture_close(writer);

    struct bp_bucket bucket;
    for (unsigned i = 0; bp_region_bucket(region, event, i, &bucket); i++) {
        capture_open(writer, RECORD_BUCKET);
        capture_number(writer, row);
        capture_number(writer, bucket.low);
        capture_number(writer, bucket.high - bucket.low);
        capture_number(writer, bucket.count);
        capture_close(writer);
    }
}

void regions_dump(const struct bp_region *list, event_set events, struct capture_writer *writer)
{
    unsigned row = 0;
    for (const struct bp_region *region = list; region; region = region->next)
        for_each_bit (event, events)
            dump_region(writer, region, event, row++);
}
