/* coreboot's timestamps, for the time before its payload loaded the boot driver. */
#pragma once

#include "lib/base/bytes.h"
#include "lib/profile/profile.h"
#include "lib/util/message.h"

/* Adds the output of `cbmem -t` or `cbmem -T` to a boot, as marks and as spans from each to the next. */
enum status cbmem_add(struct profile *profile, struct bytes text, const char *path);
