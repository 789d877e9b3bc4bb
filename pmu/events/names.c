#include "pmu/events/names.h"

#include "pmu/events/cache.h"
#include "pmu/events/tables.h"

bool name_find(struct slice name, const struct pmu *pmu, struct event_tables tables,
               struct encoding *encoding)
{
    for (unsigned i = 0; generic_name(i); i++) {
        if (slice_is(name, generic_name(i))) {
            *encoding = generic_encode(i, pmu);
            return true;
        }
    }
    unsigned number;
    if (cache_event_find(name, &number)) {
        *encoding = cache_event_encode(number, pmu, tables);
        return true;
    }
    if (vendor_event_find(tables, &pmu->cpu, name, encoding))
        return true;
    *encoding = (struct encoding){.unsupported = foreign_event(name)};
    return encoding->unsupported;
}

void names_suggest(struct suggestion *suggestion, const struct pmu *pmu, struct event_tables tables)
{
    for (unsigned i = 0; generic_name(i); i++)
        suggestion_consider(suggestion, generic_name(i));
    char name[CACHE_NAME_SIZE];
    for (unsigned i = 0; i < CACHE_EVENTS; i++)
        if (cache_event_name(i, name))
            suggestion_consider(suggestion, name);
    struct vendor_table table = vendor_table_of(tables, &pmu->cpu);
    for (uint32_t i = 0; i < table.count; i++)
        suggestion_consider(suggestion, vendor_table_event(&table, i).name);
}

static enum event_role role_if_same(struct encoding known, uint64_t config, uint64_t config1)
{
    return known.config && known.config == config && known.config1 == config1 ? known.role : ROLE_OTHER;
}

enum event_role role_of_encoding(uint64_t config, uint64_t config1, const struct pmu *pmu,
                                 struct event_tables tables)
{
    /* The tables decide only events with a filter, and searching them takes time. */
    if (!config1)
        tables = (struct event_tables){0};
    enum event_role role = ROLE_OTHER;
    for (unsigned i = 0; role == ROLE_OTHER && generic_name(i); i++)
        role = role_if_same(generic_encode(i, pmu), config, config1);
    for (unsigned i = 0; role == ROLE_OTHER && i < CACHE_EVENTS; i++)
        role = role_if_same(cache_event_encode(i, pmu, tables), config, config1);
    return role;
}
