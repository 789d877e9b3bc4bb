/* Sees to it that a name means one function, within a capture and across two. */
#pragma once

#include "lib/profile/profile.h"

/* Adds a file or a number to the names that two functions of an image still share. Call it before demangling.
 */
void distinct_within(struct profile *profile);

/*
 * For a comparison, after demangling. Gives a function and its clones one name, and a function the same name
 * in both, even if it needed its file in only one. A name that several images have gets the image's too.
 */
void distinct_across(struct profile *before, struct profile *after);
