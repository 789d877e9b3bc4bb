#include "dxe/post_mortem.h"

/* A firmware may recover from an exception, so it is fatal only if its handler does not return. */
static bool exception_is_fatal(const struct return_frame *frame, uint64_t now)
{
    if (frame->rflags & RFLAGS_INTERRUPTS || last_exception.frame->rip != last_exception.ip) {
        last_exception.frame = NULL;
        post_mortem.exception_seen = 0;
        return false;
    }
    post_mortem.exception_seen = post_mortem.exception_seen ? post_mortem.exception_seen : now;
    return now - post_mortem.exception_seen > post_mortem.handler_ticks;
}

void post_mortem_watch(struct return_frame *frame, uint64_t now)
{
    void (*const ending)(void) = last_exception.frame && exception_is_fatal(frame, now)
                                     ? post_mortem_after_exception
                                 : now > post_mortem.deadline ? post_mortem_at_limit
                                                              : NULL;
    /* Our own code may be in the middle of changing the heap or the timeline. */
    if (ending && !post_mortem.has_begun && frame->rip - post_mortem.own_code >= post_mortem.own_code_bytes)
        post_mortem.has_begun = idt_hook_divert(frame, ending);
}
