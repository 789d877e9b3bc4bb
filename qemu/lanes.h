/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The tally is five small counts in one word, so that a block adds all that it retired in one host
 * instruction. The top bit of each lane is a guard. A lane starts as far below its guard as it may advance
 * before someone has to look, so one test tells a block whether it may run undisturbed.
 */
#ifndef VPMU_LANES_H
#define VPMU_LANES_H

enum lane {
    LANE_INSTRUCTIONS,
    LANE_LOADS,
    LANE_STORES,
    LANE_BRANCHES,
    LANE_REPEATS, /* rounds of a string instruction other than its last */
    LANES,
};

#define LANE_BITS    12
#define LANE_LIMIT   0x7ffU
#define TALLY_GUARDS 0x800800800800800ULL

static inline uint64_t tally_of(enum lane lane, uint64_t count)
{
    return count << (lane * LANE_BITS);
}

static inline uint32_t tally_lane(uint64_t tally, enum lane lane)
{
    return (tally >> (lane * LANE_BITS)) & (BIT(LANE_BITS) - 1);
}

#endif
