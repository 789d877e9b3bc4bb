/* Asking llvm-symbolizer about a capture's addresses. */
#pragma once

#include <jansson.h>

#include "host/symbols/sources.h"

struct answer {
    uint64_t address; /* in the capture */
    json_t *place;
};

typedef VECTOR(struct answer) answers;

/* Those of the source's image, in order. */
answers distinct_addresses(const struct profile *profile, const struct source *source);

/* Fills in their places, or complains. */
bool ask(answers *list, const struct source *source);

/* The inlined calls at an address, from the innermost out, and last the function itself. NULL if not asked.
 */
const json_t *calls_at(const answers *list, uint64_t address);
const char *text_of(const json_t *call, const char *key);

void answers_free(answers *list);
