/* What differs between two captures, and whether chance could explain it. */
#pragma once

#include "lib/base/text.h"
#include "lib/profile/profile.h"

enum change_kind {
    CHANGE_COUNT,
    CHANGE_REGION,
    CHANGE_IMAGE,
    CHANGE_FUNCTION,
    CHANGE_KINDS,
};

struct change {
    enum change_kind kind;
    unsigned event; /* in the old capture */
    char *name;
    double before, after;
    double variance;   /* of their difference, from sampling or from repeated runs */
    double resolution; /* the measurement cannot show a smaller difference */
    double noise;      /* the largest difference that those two could explain */
    bool is_significant;
};

typedef VECTOR(struct change) changes;

/* Whether both are successful runs of the same events on the same kind of machine. */
bool changes_comparable(const struct profile *before, const struct profile *after, struct text *error);

/* Sorted by kind, and then largest first. Rows are matched by name, so the two builds may differ. */
changes changes_find(const struct profile *before, const struct profile *after);

void changes_free(changes *list);
