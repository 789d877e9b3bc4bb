/* The spellings of perf's cache events. */
#include "pmu/events/cache.h"

#include "lib/base/bits.h"

struct spelling {
    char name[17];
    uint8_t value;
};

/* The usual spellings come first, in the order of their values. */
static const struct spelling caches[] = {
    {"L1-dcache", CACHE_L1D},      {"L1-icache", CACHE_L1I}, {"LLC", CACHE_LLC},
    {"dTLB", CACHE_DTLB},          {"iTLB", CACHE_ITLB},     {"branch", CACHE_BRANCH},
    {"node", CACHE_NODE},          {"l1-d", CACHE_L1D},      {"l1d", CACHE_L1D},
    {"L1-data", CACHE_L1D},        {"l1-i", CACHE_L1I},      {"l1i", CACHE_L1I},
    {"L1-instruction", CACHE_L1I}, {"L2", CACHE_LLC},        {"d-tlb", CACHE_DTLB},
    {"Data-TLB", CACHE_DTLB},      {"i-tlb", CACHE_ITLB},    {"Instruction-TLB", CACHE_ITLB},
    {"bpu", CACHE_BRANCH},         {"btb", CACHE_BRANCH},    {"bpc", CACHE_BRANCH},
};

/* An access goes by the plural, and its miss by the singular. */
static const struct spelling operations[] = {
    {"loads", CACHE_LOADS},
    {"load", CACHE_LOADS},
    {"stores", CACHE_STORES},
    {"store", CACHE_STORES},
    {"prefetches", CACHE_PREFETCHES},
    {"prefetch", CACHE_PREFETCHES},
    {"read", CACHE_LOADS},
    {"write", CACHE_STORES},
    {"speculative-read", CACHE_PREFETCHES},
    {"speculative-load", CACHE_PREFETCHES},
};

static const struct spelling results[] = {
    {"refs", 0}, {"Reference", 0}, {"ops", 0}, {"access", 0}, {"misses", 1}, {"miss", 1},
};

static bool has_name(unsigned cache, unsigned measure)
{
    if (cache == CACHE_ITLB || cache == CACHE_BRANCH)
        return measure < CACHE_STORES;
    return cache != CACHE_L1I || (measure != CACHE_STORES && measure != CACHE_STORE_MISSES);
}

bool cache_event_name(unsigned number, char name[CACHE_NAME_SIZE])
{
    unsigned cache = number / CACHE_MEASURES, measure = number % CACHE_MEASURES;
    struct text text = text_over(name, CACHE_NAME_SIZE);
    text_add(&text, "%s-%s%s", caches[cache].name, operations[measure].name, measure % 2 ? "-misses" : "");
    return has_name(cache, measure);
}

/* Takes one of the spellings off the front of `rest`, with the hyphen that joins it to the next part. */
static bool take_part(struct slice *rest, const struct spelling *spellings, size_t count, unsigned *value)
{
    for (size_t i = 0; i < count; i++) {
        if (!slice_starts_with(*rest, spellings[i].name))
            continue;
        struct slice after = slice_after(*rest, text_length(spellings[i].name));
        bool joined = after.length > 1 && after.chars[0] == '-';
        if (after.length && !joined)
            continue;
        *rest = slice_after(after, joined);
        *value = spellings[i].value;
        return true;
    }
    return false;
}

bool cache_event_find(struct slice name, unsigned *number)
{
    unsigned cache, operation = CACHE_LOADS, miss = 0;
    if (!take_part(&name, caches, LENGTH(caches), &cache))
        return false;
    /* The other two parts are optional, and come in either order. */
    bool has_operation = take_part(&name, operations, LENGTH(operations), &operation);
    take_part(&name, results, LENGTH(results), &miss);
    if (!has_operation)
        take_part(&name, operations, LENGTH(operations), &operation);
    *number = cache * CACHE_MEASURES + operation + miss;
    return !name.length && has_name(cache, operation);
}
