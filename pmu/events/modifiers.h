/* The letters after an event or a group, as in cycles:kD. */
#pragma once

#include "pmu/events/event.h"
#include "pmu/events/scanner.h"

typedef uint16_t modifier_set;

/* Adds the letters at the cursor, of which there may be none. */
bool modifiers_scan(struct scanner *scanner, bool of_group, modifier_set *modifiers);

/* `modifiers` are the event's own and its group's, together. */
void modifiers_apply(modifier_set modifiers, struct event *event);

/* Adds to the event's name the rings that its group asks for, so that {cycles}:u and {cycles}:k differ. */
void modifiers_rename(modifier_set own, modifier_set of_group, struct event *event);
