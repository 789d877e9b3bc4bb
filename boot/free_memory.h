#pragma once

#include "lib/base/arena.h"

/* After ExitBootServices(): the RAM above 1 MiB that neither the firmware nor we use. */
void firmware_for_each_free_range(void (*action)(struct arena range));
