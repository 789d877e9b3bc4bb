/* The memory as it was at a sample, as far as that can still be told at the end of a boot. */
#pragma once

#include "lib/unwind/causes.h"

/* It reads only RAM that is mapped, and images' code from the time of the finder's snapshot. */
struct memory past_memory(struct image_map *images, const struct cause_finder *finder);
