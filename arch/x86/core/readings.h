/* What the readers of a counter in access.h return. */
#pragma once

#include <stdint.h>

#define STRAIGHT_RUN_INSTRUCTIONS 256U
#define STRAIGHT_RUN_STEP_BYTES   2U

struct straight_run {
    uintptr_t address;      /* of its first instruction */
    uint32_t before, after; /* the counter's low bits */
};

/* EAX and EDX, each extended with zeros. */
struct halves {
    uint64_t low, high;
};
