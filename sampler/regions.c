/* Named regions. Their bookkeeping runs with the counters stopped, so a call adds a small, known count. */
#include "sampler/regions.h"

struct region_entry {
    struct bp_region *region;
    uint64_t *began; /* by event */
};

_Static_assert(sizeof(struct bp_region) + sizeof(struct histogram) + BP_MAX_NESTING * sizeof(uint64_t) + 64 <=
                   BP_REGION_BYTES,
               "raise BP_REGION_BYTES");

static bool make_open_regions(struct bp_session *session)
{
    unsigned events = session->counters.list.count;
    size_t size = BP_MAX_NESTING * (sizeof(struct region_entry) + events * sizeof(uint64_t));
    session->open_regions = session_allocate(session, size, "nesting regions");
    for (size_t i = 0; session->open_regions && i < BP_MAX_NESTING; i++)
        session->open_regions[i].began = (uint64_t *)(session->open_regions + BP_MAX_NESTING) + i * events;
    return session->open_regions;
}

struct bp_region *bp_region(struct bp_session *session, const char *name)
{
    unsigned events = session->counters.list.count;
    size_t length = text_length(name);
    if (length >= REGION_NAME_SIZE || session->counters.schedule.count > 1) {
        session_fail(session, BP_ERR_USAGE,
                     "a region needs a name of under %u bytes, and a counter for each event",
                     REGION_NAME_SIZE);
        return NULL;
    }

    struct bp_region **link = &session->regions;
    for (; *link; link = &(*link)->next)
        if (__builtin_memcmp((*link)->name, name, length + 1) == 0)
            return *link;

    size_t size = sizeof(struct bp_region) + events * sizeof(struct histogram);
    struct bp_region *region =
        session->open_regions || make_open_regions(session) ? session_allocate(session, size, name) : NULL;
    if (!region)
        return NULL;
    __builtin_memset(region, 0, size);
    __builtin_memcpy(region->name, name, length);
    region->event_count = events;
    *link = region;
    return region;
}

static uint64_t net_count(const struct bp_session *session, unsigned event)
{
    return counters_gross(&session->counters, event) - counters_leaked(&session->counters, event);
}

static void begin(struct bp_session *session, void *argument)
{
    struct bp_region *region = argument;
    if (session->depth++ >= BP_MAX_NESTING) {
        region->unmatched++;
        return;
    }
    struct region_entry *entry = &session->open_regions[session->depth - 1];
    entry->region = region;
    for (unsigned event = 0; event < region->event_count; event++)
        entry->began[event] = net_count(session, event);
}

static void end(struct bp_session *session, void *argument)
{
    struct bp_region *region = argument;
    if (session->depth > BP_MAX_NESTING) {
        session->depth--;
        return;
    }

    /* Inner regions that were left open, as by an early return, end here unmeasured. */
    unsigned depth = session->depth;
    while (depth && session->open_regions[depth - 1].region != region)
        depth--;
    if (!depth) {
        region->unmatched++;
        return;
    }
    while (session->depth > depth)
        session->open_regions[--session->depth].region->unmatched++;

    const struct region_entry *entry = &session->open_regions[--session->depth];
    for (unsigned event = 0; event < region->event_count; event++) {
        if (session->counters.list.events[event].unsupported)
            continue;
        const int64_t cost = (int64_t)(net_count(session, event) - entry->began[event]);
        histogram_add(&region->costs[event], cost > 0 ? (uint64_t)cost : 0);
    }
}

void bp_region_begin(struct bp_session *session, struct bp_region *region)
{
    session_pause(session, region, begin);
}

void bp_region_end(struct bp_session *session, struct bp_region *region)
{
    session_pause(session, region, end);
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
