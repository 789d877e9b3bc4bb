/* futex(2), and Linux's Documentation/locking/robust-futex-ABI.rst. */
#include "app/linux/futex.h"

#include "app/linux/access.h"
#include "app/linux/calls.h"
#include "app/linux/clocks.h"
#include "app/linux/schedule.h"
#include "app/linux/signals.h"
#include "app/linux/threads.h"

#define ANY_BIT          UINT32_MAX
#define FUTEX_WAITERS    0x80000000U
#define FUTEX_OWNER_DIED 0x40000000U
#define FUTEX_TID_MASK   0x3FFFFFFFU
#define MAX_ROBUST_LOCKS 2048U

enum futex_operation {
    FUTEX_WAIT = 0,
    FUTEX_WAKE = 1,
    FUTEX_REQUEUE = 3,
    FUTEX_CMP_REQUEUE = 4,
    FUTEX_WAIT_BITSET = 9,
    FUTEX_WAKE_BITSET = 10,
    FUTEX_PRIVATE_FLAG = 128,
    FUTEX_CLOCK_REALTIME = 256,
};

struct robust_list {
    uintptr_t first;
    uint64_t futex_offset;
    uintptr_t pending;
};

static bool waits_on(const struct task *task, uintptr_t futex)
{
    return task->wait.reason == WAIT_FUTEX && task->wait.futex == futex;
}

static long wake(uintptr_t futex, int most, uint32_t bitset)
{
    long count = 0;
    for (struct task *task = schedule_waiting(), *next; task && count < most; task = next) {
        next = task->next_in_queue;
        if (waits_on(task, futex) && task->wait.bitset & bitset) {
            task->wait.is_woken = true;
            schedule_wake(task);
            count++;
        }
    }
    return count;
}

static long compare(uintptr_t futex, uint32_t expected)
{
    const volatile uint32_t *word = user_span(futex, &(size_t){sizeof *word}, false);
    return !word ? -EFAULT : *word == expected ? 0 : -EAGAIN;
}

static long wait(uintptr_t futex, unsigned operation, uint32_t expected, uintptr_t timeout, uint32_t bitset)
{
    struct wait *state = &current_task()->wait;
    uint64_t deadline = state->is_retry ? state->deadline : NEVER;
    if (state->is_woken)
        return 0;
    if (!state->is_retry) {
        long error = timeout ? clock_read_time(&deadline, timeout, 1) : 0;
        if (error || (error = compare(futex, expected)))
            return error;
        deadline = (operation & ~(unsigned)FUTEX_CLOCK_REALTIME) == FUTEX_WAIT ? clock_deadline_in(deadline)
                   : operation & FUTEX_CLOCK_REALTIME ? clock_deadline_at_date(deadline)
                                                      : deadline;
        state->futex = futex;
        state->bitset = bitset;
    }
    /* It has been off the queue since it was woken for another reason, and may have missed a wake-up. */
    if (state->is_retry && deadline > clock_now() && !signal_is_due(current_task()))
        return 0;
    return schedule_wait(WAIT_FUTEX, deadline, -ETIMEDOUT, timeout ? -EINTR : CALL_INTERRUPTED);
}

static long requeue(uintptr_t futex, int to_wake, int to_move, uintptr_t other)
{
    if (to_wake < 0 || to_move < 0 || other % sizeof(uint32_t))
        return -EINVAL;
    long count = wake(futex, to_wake, ANY_BIT);
    for (struct task *task = schedule_waiting(); task && to_move; task = task->next_in_queue) {
        if (waits_on(task, futex)) {
            task->wait.futex = other;
            to_move--;
            count++;
        }
    }
    return count;
}

static long sys_futex(uintptr_t futex, unsigned flags, uint32_t value, uintptr_t timeout, uintptr_t other,
                      uint32_t third)
{
    const unsigned operation = flags & ~(unsigned)(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME);
    const uint32_t bitset =
        operation == FUTEX_WAIT_BITSET || operation == FUTEX_WAKE_BITSET ? third : ANY_BIT;
    if (futex % sizeof(uint32_t) || !bitset)
        return -EINVAL;
    /* Linux looks at a private one's memory only to compare it. */
    if (futex >= SPACE_END || (!(flags & FUTEX_PRIVATE_FLAG) && compare(futex, 0) == -EFAULT))
        return -EFAULT;
    const long difference = operation == FUTEX_CMP_REQUEUE ? compare(futex, third) : 0;
    switch (operation) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
        return wait(futex, flags & ~(unsigned)FUTEX_PRIVATE_FLAG, value, timeout, bitset);
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
        return wake(futex, (int)value > 0 ? (int)value : 1, bitset);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
        return difference ? difference : requeue(futex, (int)value, (int)timeout, other);
    default:
        return call_lack("futex %u", operation);
    }
}

static long sys_set_robust_list(uintptr_t list, size_t size)
{
    if (size != sizeof(struct robust_list))
        return -EINVAL;
    current_task()->robust_list = list;
    return 0;
}

static long sys_get_robust_list(int id, uintptr_t list, uintptr_t size)
{
    const struct task *task = thread_find(id);
    if (!task)
        return -ESRCH;
    const long error = user_write(size, &(size_t){sizeof(struct robust_list)}, sizeof(size_t));
    return error ? error : user_write(list, &task->robust_list, sizeof task->robust_list);
}

static void abandon(uintptr_t futex, int owner)
{
    uint32_t *word = futex % sizeof *word ? NULL : user_span(futex, &(size_t){sizeof *word}, true);
    if (!word || (*word & FUTEX_TID_MASK) != (uint32_t)owner)
        return;
    __atomic_or_fetch(word, FUTEX_OWNER_DIED, __ATOMIC_ACQ_REL);
    if (__atomic_and_fetch(word, ~FUTEX_TID_MASK, __ATOMIC_ACQ_REL) & FUTEX_WAITERS)
        wake(futex, 1, ANY_BIT);
}

void futex_end_thread(const struct task *task)
{
    struct robust_list list;
    if (task->robust_list && !user_read(&list, task->robust_list, sizeof list)) {
        uintptr_t lock = list.first, next;
        for (unsigned i = 0;
             i < MAX_ROBUST_LOCKS && lock != task->robust_list && !user_read(&next, lock, sizeof next);
             i++, lock = next)
            abandon(lock + list.futex_offset, task->id);
        if (list.pending)
            abandon(list.pending + list.futex_offset, task->id);
    }
    if (task->clear_id && !user_write(task->clear_id, &(uint32_t){0}, sizeof(uint32_t)))
        wake(task->clear_id, 1, ANY_BIT);
}

const struct call_entry futex_calls[] = {CALL(futex), CALL(set_robust_list), CALL(get_robust_list), {0}};
