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

static void note_change(struct inode *node)
{
    node->changes++;
    schedule_wake_all(WAIT_FILES);
}

static long wait_for_change(const struct file *file)
{
    return file->flags & O_NONBLOCK ? -EAGAIN : schedule_wait(WAIT_FILES, NEVER, 0, CALL_INTERRUPTED);
}

void pipe_note_end(const struct file *file, bool is_opened)
{
    unsigned *count = file_may(file, R_OK) ? &file->node->readers : &file->node->writers;
    *count = is_opened ? *count + 1 : *count - 1;
    note_change(file->node);
}

long pipe_read(struct file *file, struct buffers *buffers)
{
    struct inode *pipe = file->node;
    if (!pipe->size && pipe->writers && buffers->left)
        return wait_for_change(file);
    while (pipe->size && buffers_go_on(buffers)) {
        const size_t size = buffers_fill(buffers, pipe->ring + pipe->ring_start,
                                         min_u64(pipe->size, PIPE_BYTES - pipe->ring_start));
        pipe->ring_start = (pipe->ring_start + size) % PIPE_BYTES;
        pipe->size -= size;
    }
    if (buffers->done)
        note_change(pipe);
    return buffers_result(buffers, 0);
}

long pipe_write(struct file *file, struct buffers *buffers)
{
    struct inode *pipe = file->node;
    struct wait *wait = &current_task()->wait;
    const size_t least = buffers->left <= ATOMIC_BYTES ? buffers->left : 1;
    buffers_skip(buffers, wait->progress);
    if (!pipe->readers && buffers->left) {
        signal_send(current_task(), SIGPIPE, (struct signal_cause){.code = SI_USER});
        return buffers_result(buffers, -EPIPE);
    }
    for (const bool fits = PIPE_BYTES - pipe->size >= least;
         fits && pipe->size < PIPE_BYTES && buffers_go_on(buffers);) {
        const size_t end = (pipe->ring_start + pipe->size) % PIPE_BYTES;
        pipe->size += buffers_drain(buffers, pipe->ring + end, PIPE_BYTES - max_u64(end, pipe->size));
    }
    if (buffers->done > wait->progress)
        note_change(pipe);
    const long result = buffers_go_on(buffers) ? wait_for_change(file) : 0;
    if (result != CALL_BLOCKED)
        return buffers_result(buffers, result);
    wait->progress = buffers->done;
    return result;
}

long event_read(struct file *file, struct buffers *buffers)
{
    struct inode *event = file->node;
    const uint64_t value = event->is_semaphore ? 1 : event->size;
    if (buffers->left < sizeof value || !event->size)
        return buffers->left < sizeof value ? -EINVAL : wait_for_change(file);
    event->size -= value;
    note_change(event);
    return buffers_fill(buffers, &value, sizeof value) == sizeof value ? (long)sizeof value : -EFAULT;
}

long event_write(struct file *file, struct buffers *buffers)
{
    uint64_t value = 0;
    if (buffers_drain(buffers, &value, sizeof value) != sizeof value || value > MAX_EVENT)
        return buffers->has_faulted ? -EFAULT : -EINVAL;
    if (value > MAX_EVENT - file->node->size)
        return wait_for_change(file);
    file->node->size += value;
    note_change(file->node);
    return sizeof value;
}

unsigned pipe_readiness(const struct file *file)
{
    const struct inode *node = file->node;
    const unsigned readable = node->size ? POLLIN | POLLRDNORM : 0;
    if (node->kind == NODE_EVENT)
        return (readable & POLLIN) | (node->size < MAX_EVENT ? POLLOUT : 0);
    if (file_may(file, R_OK))
        return readable | (node->writers ? 0 : POLLHUP);
    return (PIPE_BYTES - node->size >= ATOMIC_BYTES ? POLLOUT | POLLWRNORM : 0U) |
           (node->readers ? 0 : POLLERR);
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
