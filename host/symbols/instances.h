/* The instances of a generic function in Rust's legacy mangling, whose names differ only in a hash. */
#pragma once

#include "lib/profile/profile.h"

/* Demangles. Functions that then have one name get the start of their hashes, as in `spin (h1a2b3c4d)`. */
void instances_demangle(struct symbols symbols);

/* A hash may change with the build. Where the two do not have the same ones, the instances become one
 * function. */
void instances_match(struct symbols before, struct symbols after);
