/* The searches of `list`. Letter case never matters. */
#pragma once

#include <stdbool.h>

/*
 * A pattern with `*`, `?` or `[set]` must match the whole text, and any other pattern a part of it. NULL
 * matches everything.
 */
bool pattern_matches(const char *pattern, const char *text);
