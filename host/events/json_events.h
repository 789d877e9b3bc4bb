/* Events as perf's and Intel's JSON files describe them. */
#pragma once

#include "host/events/blob.h"

/* The events of a file, or of a folder's files, in order of name. NULL on an error. */
json_t *json_events_load(const char *path, struct text *error);

/* The PMU that has an event, such as "cpu_atom" or "iMC"; "cpu" if the file does not say. */
const char *json_event_unit(const json_t *event);

/* A record does not name its register, so the value for an MSR that we do not know could go into another one.
 */
bool json_event_needs_unknown_register(const json_t *event);

/* For an event that we cannot count. */
void json_event_add_name(struct blob *blob, const json_t *event);

/* `path` is for the error message. */
bool json_event_add(struct blob *blob, const json_t *event, bool for_amd, const char *path,
                    struct text *error);
