/* One event up to its modifiers: a name, rNNN, NAME/TERMS/ or cpu/TERMS/. */
#pragma once

#include "pmu/events/event.h"
#include "pmu/events/scanner.h"

/* Fills in all but what the modifiers and the group decide. `name` is set only by name=. */
bool terms_scan(struct scanner *scanner, const struct pmu *pmu, struct event_tables tables,
                struct event *event);
