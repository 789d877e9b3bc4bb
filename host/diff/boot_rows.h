/* What `diff` compares of a boot, beside its images and functions. */
#pragma once

#include "host/diff/changes.h"

/* Its phases, modules, delays and calls. Rows of one name are for the caller to sum. */
void boot_rows_add(changes *list, const struct profile *profile, const struct profile *other, bool is_after);

/*
 * Whether a function can have a row. An offset would not match across builds, and nor would a name if the
 * `other` capture has no symbols for that image. `symbol` and `image` may be NULL.
 */
bool function_is_comparable(const struct symbol *symbol, const struct image *image,
                            const struct profile *other);
