#include "app/linux/poll.h"

#include <string.h>

#include "app/linux/access.h"
#include "app/linux/calls.h"
#include "app/linux/clocks.h"
#include "app/linux/heap.h"
#include "app/linux/pipes.h"
#include "app/linux/schedule.h"
#include "app/linux/signals.h"

#define READABLE     (POLLIN | POLLRDNORM)
#define WRITABLE     (POLLOUT | POLLWRNORM)
#define UNASKED      (POLLERR | POLLHUP) /* are reported all the same */
#define EPOLLONESHOT 0x40000000U
#define EPOLLET      0x80000000U
#define SELECT_SETS  3U
#define SELECT_BITS  1024U

enum {
    EPOLL_CTL_ADD = 1,
    EPOLL_CTL_DEL,
    EPOLL_CTL_MOD,
};

struct __attribute__((packed)) epoll_event {
    uint32_t events;
    uint64_t data;
};

/* Only the host knows whether standard input has anything, so it is always ready, and the read then waits. */
static unsigned plain_readiness(const struct file *file)
{
    const enum node_kind kind = file->node->kind;
    if (kind == NODE_STREAM)
        return file_may(file, R_OK) ? READABLE : WRITABLE;
    return kind >= NODE_PIPE && kind <= NODE_EVENT ? pipe_readiness(file) : READABLE | WRITABLE;
}

static unsigned news_of(const struct watch *watch)
{
    const bool is_old = watch->events & EPOLLET && watch->changes_seen == watch->file->node->changes + 1;
    return is_old ? 0 : plain_readiness(watch->file) & watch->events;
}

static unsigned readiness(int descriptor)
{
    const struct file *file = descriptor_for_io(descriptor);
    if (!file || file->node->kind != NODE_POLL)
        return file ? plain_readiness(file) : POLLNVAL;
    for (size_t i = 0; i < file->node->watches.count; i++)
        if (news_of(&file->node->watches.items[i]))
            return READABLE;
    return 0;
}

static uint64_t ns_of(int milliseconds)
{
    return milliseconds < 0 ? NEVER : (uint64_t)milliseconds * 1000000;
}

/* `ready` is how many are, or an error. */
static long wait_unless(long ready, uint64_t deadline)
{
    return ready ? ready : schedule_wait(WAIT_FILES, deadline, 0, -EINTR);
}

static long poll_until(uintptr_t list, size_t count, uint64_t deadline)
{
    struct {
        int descriptor;
        uint16_t wanted, found;
    } item;
    long ready = 0;
    if (count > process.limits[RLIMIT_NOFILE].soft)
        return -EINVAL;
    for (uintptr_t at = list; count--; at += sizeof item) {
        if (user_read(&item, at, sizeof item))
            return -EFAULT;
        item.found = item.descriptor < 0
                         ? 0
                         : (uint16_t)(readiness(item.descriptor) & (item.wanted | UNASKED | POLLNVAL));
        if (user_write(at, &item, sizeof item))
            return -EFAULT;
        ready += item.found != 0;
    }
    return wait_unless(ready, deadline);
}

static long select_until(int count, const uintptr_t sets[SELECT_SETS], uint64_t deadline)
{
    static const unsigned meanings[SELECT_SETS] = {POLLIN | UNASKED, POLLOUT | POLLERR, POLLPRI};
    uint64_t bits[SELECT_SETS][SELECT_BITS / 64] = {0};
    const size_t used = min_u64((unsigned)count, SELECT_BITS), size = align_up(used, 64) / 8;
    long ready = 0;
    if (count < 0)
        return -EINVAL;
    for (size_t set = 0; set < SELECT_SETS; set++) {
        if (sets[set] && user_read(bits[set], sets[set], size))
            return -EFAULT;
        for (size_t i = 0; i < 8 * size; i++) {
            const unsigned found = i < used && bits[set][i / 64] & BIT64(i % 64) ? readiness((int)i) : 0;
            if (found & POLLNVAL)
                return -EBADF;
            bits[set][i / 64] &= found & meanings[set] ? UINT64_MAX : ~BIT64(i % 64);
            ready += (found & meanings[set]) != 0;
        }
    }
    ready = wait_unless(ready, deadline);
    for (size_t set = 0; ready >= 0 && set < SELECT_SETS; set++)
        if (user_write_optional(sets[set], bits[set], size))
            return -EFAULT;
    return ready;
}

static long read_deadline(uint64_t *deadline, uintptr_t timeout, uint64_t unit)
{
    uint64_t ns = NEVER;
    const long error = timeout ? clock_read_time(&ns, timeout, unit) : 0;
    *deadline = clock_deadline_in(ns);
    return error;
}

/* Linux leaves the time that is left in the timeout, if it can. */
static long with_time_left(long result, uintptr_t timeout, uint64_t deadline, uint64_t unit)
{
    if (result != CALL_BLOCKED && timeout && deadline != NEVER)
        clock_write_time(timeout, clock_time_left(deadline), unit);
    return result;
}

static long sys_poll(uintptr_t list, unsigned count, int milliseconds)
{
    return poll_until(list, count, clock_deadline_in(ns_of(milliseconds)));
}

static long sys_ppoll(uintptr_t list, unsigned count, uintptr_t timeout, uintptr_t blocked, size_t set_size)
{
    uint64_t deadline;
    long error = read_deadline(&deadline, timeout, 1);
    if (error || (error = signal_block_for_call(blocked, set_size)))
        return error;
    return with_time_left(poll_until(list, count, deadline), timeout, deadline, 1);
}

static long sys_select(int count, uintptr_t reading, uintptr_t writing, uintptr_t urgent, uintptr_t timeout)
{
    uint64_t deadline;
    const long error = read_deadline(&deadline, timeout, NS_A_MICROSECOND);
    return error ? error
                 : with_time_left(select_until(count, (uintptr_t[]){reading, writing, urgent}, deadline),
                                  timeout, deadline, NS_A_MICROSECOND);
}

static long sys_pselect6(int count, uintptr_t reading, uintptr_t writing, uintptr_t urgent, uintptr_t timeout,
                         uintptr_t set_and_size)
{
    uint64_t deadline, blocked[2] = {0};
    long error = set_and_size ? user_read(blocked, set_and_size, sizeof blocked) : 0;
    if (error || (error = read_deadline(&deadline, timeout, 1)) ||
        (error = signal_block_for_call(blocked[0], blocked[1])))
        return error;
    return with_time_left(select_until(count, (uintptr_t[]){reading, writing, urgent}, deadline), timeout,
                          deadline, 1);
}

/* ---- epoll ---- */

static void remove_watch(struct inode *node, size_t index)
{
    struct watch *watch = &node->watches.items[index];
    memmove(watch, watch + 1, (--node->watches.count - index) * sizeof *watch);
}

void poll_forget(struct inode *node, const struct file *file)
{
    for (size_t i = node->watches.count; i--;)
        if (node->watches.items[i].file == file)
            remove_watch(node, i);
}

static long sys_epoll_create1(unsigned flags)
{
    return flags & ~(unsigned)O_CLOEXEC ? -EINVAL
                                        : descriptor_add(node_create(NODE_POLL, 0600), flags | O_RDWR);
}

static long sys_epoll_create(int size)
{
    return size > 0 ? sys_epoll_create1(0) : -EINVAL;
}

static long sys_epoll_ctl(int epoll, unsigned operation, int descriptor, uintptr_t from)
{
    struct epoll_event event = {0};
    const struct file *watcher = descriptor_for_io(epoll);
    struct file *file = descriptor_for_io(descriptor);
    if (operation != EPOLL_CTL_DEL && user_read(&event, from, sizeof event))
        return -EFAULT;
    if (!watcher || !file || file->node->kind < NODE_STREAM)
        return watcher && file ? -EPERM : -EBADF;
    struct inode *node = watcher->node;
    if (node->kind != NODE_POLL || watcher == file || !operation || operation > EPOLL_CTL_MOD)
        return -EINVAL;
    if (file->node->kind == NODE_POLL)
        return call_lack("epoll_ctl of another epoll");

    size_t index = 0;
    while (index < node->watches.count &&
           (node->watches.items[index].file != file || node->watches.items[index].descriptor != descriptor))
        index++;
    if ((index == node->watches.count) != (operation == EPOLL_CTL_ADD))
        return operation == EPOLL_CTL_ADD ? -EEXIST : -ENOENT;
    if (operation == EPOLL_CTL_DEL) {
        remove_watch(node, index);
        return 0;
    }
    if (!heap_reserve(&node->watches, index + 1))
        return -ENOMEM;
    node->watches.count += operation == EPOLL_CTL_ADD;
    node->watches.items[index] = (struct watch){file, descriptor, event.events | UNASKED, event.data, 0};
    file->was_watched = true;
    schedule_wake_all(WAIT_FILES);
    return 0;
}

static long sys_epoll_pwait(int epoll, uintptr_t to, int most, int milliseconds, uintptr_t blocked,
                            size_t set_size)
{
    const struct file *watcher = descriptor_for_io(epoll);
    if (most <= 0 || !watcher || watcher->node->kind != NODE_POLL)
        return most > 0 && !watcher ? -EBADF : -EINVAL;
    long ready = signal_block_for_call(blocked, set_size);
    for (size_t i = 0; ready >= 0 && ready < most && i < watcher->node->watches.count; i++) {
        struct watch *watch = &watcher->node->watches.items[i];
        const struct epoll_event event = {news_of(watch), watch->data};
        if (!event.events)
            continue;
        if (user_write(to + (size_t)ready * sizeof event, &event, sizeof event))
            return ready ? ready : -EFAULT;
        watch->changes_seen = watch->file->node->changes + 1;
        watch->events = watch->events & EPOLLONESHOT ? 0 : watch->events;
        ready++;
    }
    return wait_unless(ready, clock_deadline_in(ns_of(milliseconds)));
}

static long sys_epoll_wait(int epoll, uintptr_t to, int most, int milliseconds)
{
    return sys_epoll_pwait(epoll, to, most, milliseconds, 0, 0);
}

const struct call_entry poll_calls[] = {
    CALL(poll),          CALL(ppoll),     CALL(select),     CALL(pselect6),    CALL(epoll_create),
    CALL(epoll_create1), CALL(epoll_ctl), CALL(epoll_wait), CALL(epoll_pwait), {0},
};
