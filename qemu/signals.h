/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What happens inside the emulated core. An event is a set of these signals. */
#ifndef VPMU_SIGNALS_H
#define VPMU_SIGNALS_H

enum signal {
    /* Linear in the tally's lanes, and so almost free. */
    SIGNAL_INSTRUCTION,
    SIGNAL_LOAD,
    SIGNAL_STORE,
    SIGNAL_BRANCH,
    SIGNAL_CYCLE,
    SIGNAL_REF_CYCLE,
    SIGNAL_BUS_CYCLE,
    SIGNAL_FRONTEND_STALL,
    SIGNAL_BACKEND_STALL,
    SIGNAL_UOP, /* the four kinds of issue slot */
    SIGNAL_FRONTEND_SLOT,
    SIGNAL_WASTED_SLOT,
    SIGNAL_BACKEND_SLOT,

    /* Raised one at a time, and only by blocks translated with TB_TRACE. */
    SIGNAL_NOT_TAKEN,
    SIGNAL_TAKEN,
    SIGNAL_JUMP,
    SIGNAL_CALL,
    SIGNAL_INDIRECT_JUMP,
    SIGNAL_INDIRECT_CALL,
    SIGNAL_RETURN,
    SIGNAL_FAR,
    SIGNAL_WRONG_DIRECTION,
    SIGNAL_WRONG_TARGET,
    SIGNAL_STLB_HIT,                       /* plus an enum request */
    SIGNAL_TLB_MISS = SIGNAL_STLB_HIT + 3, /* likewise */
    SIGNAL_SERVED = SIGNAL_TLB_MISS + 3,   /* plus LEVELS times an enum request, plus an enum level */
    SIGNALS = SIGNAL_SERVED + 12,
    LINEAR_SIGNALS = SIGNAL_NOT_TAKEN,
};

enum request {
    REQUEST_LOAD,
    REQUEST_STORE,
    REQUEST_FETCH,
    REQUESTS,
};

enum level {
    LEVEL_L1,
    LEVEL_L2,
    LEVEL_LLC,
    LEVEL_MEMORY,
    LEVELS,
};

/* Sets of signals. */
#define ON(name)            BIT_ULL(SIGNAL_##name)
#define STLB_HIT(request)   BIT_ULL(SIGNAL_STLB_HIT + REQUEST_##request)
#define TLB_MISS(request)   BIT_ULL(SIGNAL_TLB_MISS + REQUEST_##request)
#define HIT(request, level) BIT_ULL(SIGNAL_SERVED + LEVELS * REQUEST_##request + LEVEL_##level)
#define LLC_MISS(request)   HIT(request, MEMORY)
#define L2_MISS(request)    (HIT(request, LLC) | LLC_MISS(request))
#define L1_MISS(request)    (HIT(request, L2) | L2_MISS(request))
#define ACCESS(request)     (HIT(request, L1) | L1_MISS(request))
#define DATA(outcome)       (outcome(LOAD) | outcome(STORE))
#define ANY(outcome)        (DATA(outcome) | outcome(FETCH))

#define SLOTS        (ON(UOP) | ON(FRONTEND_SLOT) | ON(WASTED_SLOT) | ON(BACKEND_SLOT))
#define CONDITIONALS (ON(NOT_TAKEN) | ON(TAKEN))
#define CALLS        (ON(CALL) | ON(INDIRECT_CALL))
#define INDIRECTS    (ON(INDIRECT_JUMP) | ON(INDIRECT_CALL))
#define NEAR_TAKEN   (ON(TAKEN) | ON(JUMP) | ON(CALL) | INDIRECTS | ON(RETURN))
#define MISPREDICTS  (ON(WRONG_DIRECTION) | ON(WRONG_TARGET))

#define TRACED_SIGNALS (BIT_ULL(SIGNALS) - BIT_ULL(LINEAR_SIGNALS))
#define EXACT_SIGNALS                                                                                        \
    (ON(INSTRUCTION) | ON(LOAD) | ON(STORE) | ON(BRANCH) | ON(NOT_TAKEN) | NEAR_TAKEN | ON(FAR))

#endif
