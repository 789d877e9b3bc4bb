/* pipe(7) and eventfd(2). */
#include "app/linux/pipes.h"

#include "app/linux/access.h"
#include "app/linux/calls.h"
#include "app/linux/heap.h"
#include "app/linux/schedule.h"
#include "app/linux/signals.h"

#define ATOMIC_BYTES  4096U /* PIPE_BUF */
#define EFD_SEMAPHORE 1U
#define MAX_EVENT     (UINT64_MAX - 1)
#define COMMON_FLAGS  ((unsigned)(O_CLOEXEC | O_NONBLOCK))

void pipe_note_change(struct inode *node)
{
    node->changes++;
    if (node->peer)
        node->peer->changes++;
    schedule_wake_all(WAIT_FILES);
}

static long wait_for_change(const struct file *file, unsigned flags)
{
    return file->flags & O_NONBLOCK || flags & MSG_DONTWAIT
               ? -EAGAIN
               : schedule_wait(WAIT_FILES, NEVER, 0, CALL_INTERRUPTED);
}

/* The result of a call that has moved what it could. If it `wants_more`, its next try goes on from there. */
static long finish_or_wait(const struct file *file, const struct buffers *buffers, unsigned flags,
                           bool wants_more)
{
    const long result = wants_more && buffers_go_on(buffers) ? wait_for_change(file, flags) : 0;
    if (result != CALL_BLOCKED)
        return buffers_result(buffers, result);
    current_task()->wait.progress = buffers->done;
    return result;
}

void pipe_note_end(const struct file *file, bool is_opened)
{
    struct inode *pipe = file->node;
    if (file_may(file, R_OK))
        pipe->readers = is_opened ? pipe->readers + 1 : pipe->readers - 1;
    if (file_may(file, W_OK))
        pipe->writers = is_opened ? pipe->writers + 1 : pipe->writers - 1;
    pipe_note_change(pipe);
}

long pipe_read(const struct file *file, struct buffers *buffers, unsigned flags)
{
    struct inode *pipe = file->node;
    size_t taken = 0;
    buffers_skip(buffers, current_task()->wait.progress);
    while (taken < pipe->size && buffers_go_on(buffers)) {
        const size_t start = (pipe->ring_start + taken) % PIPE_BYTES;
        taken += buffers_fill(buffers, pipe->ring + start, min_u64(pipe->size - taken, PIPE_BYTES - start));
    }
    if (taken && !(flags & MSG_PEEK)) {
        pipe->ring_start = (pipe->ring_start + taken) % PIPE_BYTES;
        pipe->size -= taken;
        pipe_note_change(pipe);
    }
    const bool wants_all = (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL;
    return finish_or_wait(file, buffers, flags, pipe->writers && (!buffers->done || wants_all));
}

long pipe_write(const struct file *file, struct buffers *buffers, unsigned flags)
{
    struct inode *pipe = file->node->kind == NODE_SOCKET ? file->node->peer : file->node;
    const size_t least = buffers->left <= ATOMIC_BYTES ? buffers->left : 1,
                 before = current_task()->wait.progress;
    buffers_skip(buffers, before);
    if (!pipe || (!pipe->readers && buffers->left)) {
        if (!(flags & MSG_NOSIGNAL))
            signal_send(current_task(), SIGPIPE, (struct signal_cause){.code = SI_USER});
        return buffers_result(buffers, -EPIPE);
    }
    for (const bool fits = PIPE_BYTES - pipe->size >= least;
         fits && pipe->size < PIPE_BYTES && buffers_go_on(buffers);) {
        const size_t end = (pipe->ring_start + pipe->size) % PIPE_BYTES;
        pipe->size += buffers_drain(buffers, pipe->ring + end, PIPE_BYTES - max_u64(end, pipe->size));
    }
    if (buffers->done > before)
        pipe_note_change(pipe);
    return finish_or_wait(file, buffers, flags, true);
}

long event_read(struct file *file, struct buffers *buffers)
{
    struct inode *event = file->node;
    const uint64_t value = event->is_semaphore ? 1 : event->size;
    if (buffers->left < sizeof value || !event->size)
        return buffers->left < sizeof value ? -EINVAL : wait_for_change(file, 0);
    event->size -= value;
    pipe_note_change(event);
    return buffers_fill(buffers, &value, sizeof value) == sizeof value ? (long)sizeof value : -EFAULT;
}

long event_write(struct file *file, struct buffers *buffers)
{
    uint64_t value = 0;
    if (buffers_drain(buffers, &value, sizeof value) != sizeof value || value > MAX_EVENT)
        return buffers->has_faulted ? -EFAULT : -EINVAL;
    if (value > MAX_EVENT - file->node->size)
        return wait_for_change(file, 0);
    file->node->size += value;
    pipe_note_change(file->node);
    return sizeof value;
}

static unsigned writability(const struct inode *pipe)
{
    return PIPE_BYTES - pipe->size >= ATOMIC_BYTES ? POLLOUT | POLLWRNORM : 0U;
}

static unsigned socket_readiness(const struct inode *socket)
{
    const bool can_send = socket->peer && socket->peer->readers;
    return (socket->peer ? writability(socket->peer) : POLLOUT | POLLWRNORM) |
           (socket->writers ? 0 : POLLIN | POLLRDNORM | POLLRDHUP | (can_send ? 0U : POLLHUP));
}

unsigned pipe_readiness(const struct file *file)
{
    const struct inode *node = file->node;
    const unsigned readable = node->size ? POLLIN | POLLRDNORM : 0;
    if (node->kind == NODE_EVENT)
        return (readable & POLLIN) | (node->size < MAX_EVENT ? POLLOUT : 0);
    if (node->kind == NODE_SOCKET)
        return readable | socket_readiness(node);
    return (file_may(file, R_OK) ? readable | (node->writers ? 0 : POLLHUP) : 0) |
           (file_may(file, W_OK) ? writability(node) | (node->readers ? 0 : POLLERR) : 0);
}

static long sys_pipe2(uintptr_t to, unsigned flags)
{
    if (flags & ~COMMON_FLAGS)
        return -EINVAL;
    struct inode *pipe = node_create(NODE_PIPE, 0600);
    int ends[] = {(int)descriptor_add(pipe, flags | O_RDONLY), -ENOMEM};
    if (ends[0] < 0)
        return ends[0];
    pipe->ring = heap_take(PIPE_BYTES);
    if (pipe->ring)
        ends[1] = (int)descriptor_add(pipe, flags | O_WRONLY);
    const long error = ends[1] < 0 ? ends[1] : user_write(to, ends, sizeof ends);
    for (size_t i = 0; error && i < LENGTH(ends); i++)
        descriptor_close(ends[i]);
    return error;
}

static long sys_pipe(uintptr_t to)
{
    return sys_pipe2(to, 0);
}

static long sys_eventfd2(unsigned value, unsigned flags)
{
    if (flags & ~(COMMON_FLAGS | EFD_SEMAPHORE))
        return -EINVAL;
    struct inode *event = node_create(NODE_EVENT, 0600);
    if (event) {
        event->size = value;
        event->is_semaphore = flags & EFD_SEMAPHORE;
    }
    return descriptor_add(event, (flags & COMMON_FLAGS) | O_RDWR);
}

static long sys_eventfd(unsigned value)
{
    return sys_eventfd2(value, 0);
}

const struct call_entry pipe_calls[] = {CALL(pipe), CALL(pipe2), CALL(eventfd), CALL(eventfd2), {0}};
