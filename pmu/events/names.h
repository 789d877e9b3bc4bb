/* Every name that an event can have: generic, cache and vendor. */
#pragma once

#include "lib/base/slice.h"
#include "pmu/events/encoding.h"

bool name_find(struct slice name, const struct pmu *pmu, struct event_tables tables,
               struct encoding *encoding);

/* Offers each of them to `suggestion`. */
void names_suggest(struct suggestion *suggestion, const struct pmu *pmu, struct event_tables tables);

/* The role of the generic or cache event that has this encoding. */
enum event_role role_of_encoding(uint64_t config, uint64_t config1, const struct pmu *pmu,
                                 struct event_tables tables);

/* ---- foreign.c: what perf counts with PMUs that we lack. Each gives the reason, or NULL for another name
 * ---- */

const char *foreign_pmu(struct slice name);
const char *foreign_event(struct slice name);
void foreign_pmus_suggest(struct suggestion *suggestion);

/* ---- generic.c: the names that perf has on every processor, other than those of caches ---- */

/* NULL past the last one. Synonyms follow the usual name. */
const char *generic_name(unsigned index);
bool generic_is_synonym(unsigned index);

struct encoding generic_encode(unsigned index, const struct pmu *pmu);
