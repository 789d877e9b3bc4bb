/* The result of pmc_read_around_run(). */
#pragma once

#include <stdint.h>

#define STRAIGHT_RUN_INSTRUCTIONS 256U
#define STRAIGHT_RUN_STEP_BYTES   2U

struct straight_run {
    uintptr_t address;      /* of its first instruction */
    uint32_t before, after; /* the counter's low bits */
};
