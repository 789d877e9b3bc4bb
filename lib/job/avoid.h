/* --avoid: the parts of a board that bareperf can be told to leave alone. */
#pragma once

#include "lib/base/text.h"
#include "lib/util/message.h"

enum avoided {
    AVOID_ACPI = 1 << 0,
    AVOID_HPET = 1 << 1,
    AVOID_PIT = 1 << 2,
    AVOID_IOMMU = 1 << 3,
    AVOID_CPUS = 1 << 4,
    AVOID_MWAIT = 1 << 5,
    AVOID_PMI = 1 << 6,
};

/* `list` may be NULL. `avoided` gets a set of enum avoided. */
enum status avoid_parse(const char *list, unsigned *avoided);

/* The other way: "hpet,pit". */
void avoid_format(struct text *list, unsigned avoided);
