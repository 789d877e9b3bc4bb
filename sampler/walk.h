/* Context: NMI. Copying a stack into a sample. sampler/stack.c makes sense of it afterwards. */
#pragma once

#include "sampler/private.h"

/* At the very top of the stack, where there are fewer words than that. */
static inline void copy_last_words(uint64_t *out, uintptr_t sp, uintptr_t last)
{
    size_t count = (last - sp) / sizeof *out + 2, rest = STACK_TOP_WORDS - count;
    __asm__ volatile("rep movsq" : "+D"(out), "+S"(sp), "+c"(count) : : "memory");
    __asm__ volatile("rep stosq" : "+D"(out), "+c"(rest) : "a"(UINT64_C(0)) : "memory");
}

/*
 * Each frame must lie above the last, inside the stack, so garbage in RBP can neither fault nor loop. Returns
 * the number of words stored.
 */
static inline __attribute__((always_inline)) size_t walk_stack(const struct bp_session *session,
                                                               uint64_t *out, uintptr_t sp, uintptr_t fp)
{
    const uintptr_t last = session->stack_last;
    uint64_t *to = out;
    if (__builtin_expect(sp < session->stack_low || sp > session->stack_top_last, 0)) {
        if (sp < session->stack_low || sp > last)
            return 0;
        copy_last_words(out, sp, last);
        to += STACK_TOP_WORDS;
    } else {
        size_t count = STACK_TOP_WORDS;
        uintptr_t from = sp;
        __asm__ volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
    }
    if (fp < sp || fp > last) {
        *to = fp;
        return STACK_TOP_WORDS + 1;
    }

    /*
     * Six instructions a frame, where the compiler's loop has thirteen. A frame is held as its offset from
     * the first address that is too high. That is negative inside the stack, so one unsigned comparison with
     * the frame before checks both bounds. Two registers take turns, and a round has eight frames.
     */
    _Static_assert(STACK_MAX_RETURNS % 8 == 0, "the loop ends after a whole round");
    uintptr_t limit = last + 1, even = fp - limit, odd;
    __asm__ volatile(
        "1: .rept 4\n"
        "   mov 8(%[limit], %[even]), %%rax\n"
        "   stosq\n"
        "   mov (%[limit], %[even]), %[odd]\n"
        "   sub %[limit], %[odd]\n"
        "   cmp %[even], %[odd]\n"
        "   jbe 2f\n"
        "   mov 8(%[limit], %[odd]), %%rax\n"
        "   stosq\n"
        "   mov (%[limit], %[odd]), %[even]\n"
        "   sub %[limit], %[even]\n"
        "   cmp %[odd], %[even]\n"
        "   jbe 3f\n"
        "   .endr\n"
        "   lea -%c[bytes](%%rdi), %%rax\n"
        "   cmp %[out], %%rax\n"
        "   jb 1b\n"
        "   jmp 3f\n"
        "2: mov %[odd], %[even]\n"
        "3: lea (%[limit], %[even]), %%rax\n"
        "   stosq"
        : "+&D"(to), [even] "+&r"(even), [odd] "=&r"(odd)
        : [out] "r"(out), [limit] "r"(limit), [bytes] "i"((STACK_TOP_WORDS + STACK_MAX_RETURNS) * sizeof *out)
        : "rax", "memory");
    return (size_t)(to - out);
}
