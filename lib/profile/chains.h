/* A profile's frames, merged where they differ only in the place within each function. */
#pragma once

#include "lib/profile/profile.h"

struct chain {
    const struct symbol *symbol;
    uint64_t address;  /* the function's, or the frame's if it has no name */
    uint32_t caller;   /* always an earlier chain; chain 0 is the empty one */
    uint32_t function; /* the first chain that ends in the same function */
    bool inferred;     /* the link to `caller` is */
    bool recursive;    /* the function is among its own callers */
    struct cost self, total;
};

struct chains {
    VECTOR(struct chain) all;
    uint32_t *of_frame;
};

/* With the costs of `event`, if it is not NULL. */
struct chains chains_gather(const struct profile *profile, const struct profile_event *event);

/* The same costs with the tree turned over: each chain starts at a sampled function, and goes out to its
 * callers. */
struct chains chains_invert(const struct chains *chains);

/* By `function`: its own cost, and that with all that it calls, a recursion counted once. From malloc. */
struct function_cost {
    struct cost self, total;
};
struct function_cost *chains_sum_functions(const struct chains *chains);

void chains_free(struct chains *chains);

/* The function's name, else its address. Valid until the next call. */
const char *place_name(const struct symbol *symbol, uint64_t address);
