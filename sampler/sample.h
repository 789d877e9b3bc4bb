/* A sample, as a drain delivers it. */
#pragma once

#include "lib/wire/format.h"

/* The words at RSP and RSP + 8. One of them is the return address of a function that has made no frame. */
#define STACK_TOP_WORDS 2U

struct sample {
    unsigned event;
    uint64_t tsc, ip;
    uint64_t period; /* the mean period when it was taken, plus those of the samples thinned into it */
    uint64_t
        weight; /* `period`, scaled so that one drain's weights add up to the events that really passed */

    /* Empty, or STACK_TOP_WORDS words and then return addresses, innermost first. */
    const uint64_t *stack;
    size_t stack_words;

    struct sample_details details; /* only the members that `fields` names are set */
};
