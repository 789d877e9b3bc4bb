/* Context: NMI. Copying a stack into a sample. sampler/stack.c makes sense of it afterwards. */
#pragma once

#include "sampler/private.h"

/* At the very top of the stack. `volatile` keeps the compiler from calling the kernel's memcpy. */
static inline void copy_last_words(volatile uint64_t *out, uintptr_t sp, uintptr_t last)
{
    for (size_t i = 0; i < STACK_TOP_WORDS; i++, sp += sizeof *out)
        out[i] = sp <= last + sizeof *out ? *(const uint64_t *)sp : 0;
}

/*
 * Each frame must lie above the last, inside the stack, so garbage in RBP can neither fault nor loop. Returns
 * the number of words stored.
 */
static inline __attribute__((always_inline)) size_t walk_stack(const struct bp_session *session,
                                                               uint64_t *out, uintptr_t sp, uintptr_t fp)
{
    uintptr_t last = session->stack_last;
    if (__builtin_expect(sp < session->stack_low || sp > session->stack_top_last, 0)) {
        if (sp < session->stack_low || sp > last)
            return 0;
        copy_last_words(out, sp, last);
    } else {
        uint64_t *to = out;
        size_t count = STACK_TOP_WORDS;
        uintptr_t from = sp;
        __asm__ volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
    }
    if (fp < sp || fp > last) {
        out[STACK_TOP_WORDS] = fp;
        return STACK_TOP_WORDS + 1;
    }

    /*
     * Seven instructions a frame, where the compiler's loop has thirteen. A frame is held as its offset from
     * the first address that is too high. That is negative inside the stack, so one unsigned comparison with
     * the frame before checks both bounds. The loop takes two frames a round, and is entered in the middle.
     */
    _Static_assert(STACK_MAX_RETURNS % 2 == 1, "the loop ends after an odd number of frames");
    uintptr_t limit = last + 1, odd = fp - limit, even;
    ptrdiff_t left = -(ptrdiff_t)STACK_MAX_RETURNS - 1;
    __asm__ volatile(
        "   jmp 2f\n"
        "1: mov 8(%[limit], %[even]), %[odd]\n"
        "   mov %[odd], %c[end](%[out], %[left], 8)\n"
        "   mov (%[limit], %[even]), %[odd]\n"
        "   sub %[limit], %[odd]\n"
        "   cmp %[even], %[odd]\n"
        "   jbe 3f\n"
        "2: mov 8(%[limit], %[odd]), %[even]\n"
        "   mov %[even], %c[end] + 8(%[out], %[left], 8)\n"
        "   add $2, %[left]\n"
        "   jz 4f\n"
        "   mov (%[limit], %[odd]), %[even]\n"
        "   sub %[limit], %[even]\n"
        "   cmp %[odd], %[even]\n"
        "   ja 1b\n"
        "   jmp 4f\n"
        "3: inc %[left]\n"
        "   mov %[odd], %[even]\n"
        "4: add %[limit], %[even]\n"
        "   mov %[even], %c[end](%[out], %[left], 8)"
        : [odd] "+&r"(odd), [even] "=&r"(even), [left] "+&r"(left)
        : [out] "r"(out), [limit] "r"(limit), [end] "i"((STACK_TOP_WORDS + STACK_MAX_RETURNS) * sizeof *out)
        : "memory");
    return (size_t)(STACK_TOP_WORDS + STACK_MAX_RETURNS + 1 + left);
}
