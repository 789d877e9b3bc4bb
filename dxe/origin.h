/* What the TSC was at reset, from which a boot's times count. */
#pragma once

#include "lib/job/settings.h"

struct origin {
    uint64_t tsc;
    const char *doubt; /* why it is the driver's start instead; else NULL */
};

/* `entered` is the TSC at the driver's start. #GP must lead to bp_fixup(). */
struct origin origin_find(uint64_t entered, const struct settings *settings);
