/* Events as perf's and Intel's JSON files describe them. */
#pragma once

#include "host/events/blob.h"

/* The events of a file, or of a folder's files, in order of name. NULL on an error. */
json_t *json_events_load(const char *path, struct text *error);

/* The PMU that has an event, such as "cpu_atom" or "iMC"; "cpu" if the file does not say. */
const char *json_event_unit(const json_t *event);

/* Leaves out an event that needs an MSR that we do not know. `path` is for the error message. */
bool json_event_add(struct blob *blob, const json_t *event, bool for_amd, const char *path,
                    struct text *error);
