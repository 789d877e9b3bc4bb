/* A boot's callers are inferred on the target, with no symbols. This checks them against unwind tables. */
#pragma once

#include "host/symbols/sources.h"

/*
 * A link that the file's tables bear out is no longer marked, and at one that they contradict the stack is
 * cut. Call it while the profile still has the target's guesses at where functions start.
 */
void callers_confirm(struct profile *profile, const struct symbol_source *source);
