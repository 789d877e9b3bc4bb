/* Captures with known contents, written as a target would write them. */
#pragma once

#include <stdio.h>

#include "lib/wire/encode.h"

struct made_up {
    uint64_t samples, seed;
    unsigned functions; /* all under main(), in 4 places each; the first has a fifth of the samples */
    double slowdown;    /* of the first: 1.1 gives it a tenth more samples on top */
    const char *first_name;
    uint16_t tag; /* if not 0, the lines are version 1's, whose tags repeat */
};

void write_made_up(FILE *out, const struct made_up *recipe);
