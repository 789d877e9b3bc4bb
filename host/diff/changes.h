/* What differs between two captures, and whether chance could explain it. */
#pragma once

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
    double variance; /* of their difference, from sampling or from repeated runs */
    double floor;    /* a difference up to this is below what was resolved */
    double noise;    /* the largest difference that those two could explain */
    bool is_real;
};

typedef VECTOR(struct change) changes;

/* NULL, or why the two cannot be compared. From malloc. */
char *changes_obstacle(const struct profile *before, const struct profile *after);

/* By kind, and then the largest difference first. Things are matched by name, so not by build or address. */
changes changes_find(const struct profile *before, const struct profile *after);

void changes_free(changes *list);
