/* Every name that an event can have: generic, cache and vendor. */
#pragma once

#include "lib/base/slice.h"
#include "pmu/events/encoding.h"

bool name_find(struct slice name, const struct pmu *pmu, struct event_tables tables,
               struct encoding *encoding);

/* Offers each of them to `suggestion`. */
void names_suggest(struct suggestion *suggestion, const struct pmu *pmu, struct event_tables tables);

/* The role of the generic or cache event that has this encoding. */
enum event_role role_of_encoding(uint64_t config, uint64_t config1, const struct pmu *pmu);
