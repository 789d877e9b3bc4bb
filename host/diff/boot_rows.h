/* What `diff` compares of a boot, beside its images and functions. */
#pragma once

#include "host/diff/changes.h"

/* Its phases, modules, delays and calls. Rows of one name are for the caller to sum. */
void boot_rows_add(changes *list, const struct profile *profile, bool is_after);
