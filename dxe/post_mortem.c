#include "dxe/post_mortem.h"

#include "arch/x86/core/access.h"
#include "arch/x86/tsc.h"
#include "boot/hooks/resident.h"
#include "dxe/sampling.h"
#include "lib/base/scale.h"

/* The firmware's timer ends the profile more fully, as it can still ask what the loaders hold. */
#define GRACE_NS    (NS_PER_SECOND / 10)
#define PATIENCE_NS (NS_PER_SECOND / 2) /* with an exception's handler, and with unread input */

struct post_mortem post_mortem;

void post_mortem_open(uint64_t limit_ns, bool polls_uart)
{
    const struct bytes own = resident_own_image();
    post_mortem = (struct post_mortem){
        .own_code = (uintptr_t)own.next,
        .own_code_bytes = bytes_left(&own),
        .deadline = tsc_read() + min_u64(scale(limit_ns + GRACE_NS, tsc_hz(), NS_PER_SECOND), INT64_MAX),
        .patience_ticks = scale(PATIENCE_NS, tsc_hz(), NS_PER_SECOND),
        .input_read = tsc_read(),
        .dead_samples = DEAD_LOOP_NS / sampling.period_ns + 2,
        .polls_uart = polls_uart,
    };
}

void post_mortem_at_limit(void)
{
    timeline_abandon(&(struct ending){
        MARK_TIME_LIMIT, "it hung with the firmware's timer events blocked, until the time limit", {0}});
}

void post_mortem_after_exception(void)
{
    timeline_abandon(&(struct ending){MARK_EXCEPTION,
                                      trap_name(last_exception.vector),
                                      {last_exception.ip, last_exception.frame->rsp, last_exception.fp}});
}

void post_mortem_interrupted(void)
{
    timeline_abandon(&interrupted);
}

void post_mortem_in_dead_loop(void)
{
    const struct journal *journal = &sampling.journal;
    const uintptr_t sp = post_mortem.at.sp;
    char message[200];
    if (sp >= journal->stack_low && sp < journal->stack_high &&
        dead_loop_find_assert(bytes_over((const void *)sp, journal->stack_high - sp), message,
                              sizeof message))
        timeline_abandon(&(struct ending){MARK_ASSERT, message, post_mortem.at});
    else
        post_mortem.has_begun = false;
}
