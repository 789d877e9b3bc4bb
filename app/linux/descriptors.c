#include "app/linux/descriptors.h"

#include <string.h>

#include "app/linux/access.h"
#include "app/linux/calls.h"
#include "app/linux/heap.h"
#include "app/linux/lookup.h"
#include "app/linux/pipes.h"
#include "app/linux/poll.h"
#include "app/linux/schedule.h"
#include "app/linux/sockets.h"

#define CHANGEABLE_FLAGS ((unsigned)(O_APPEND | O_NONBLOCK))
#define OPENING_FLAGS    ((unsigned)(O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC | O_CLOEXEC))

enum {
    F_DUPFD,
    F_GETFD,
    F_SETFD,
    F_GETFL,
    F_SETFL,
    F_GETLK,
    F_SETLK,
    F_SETLKW,
    F_DUPFD_CLOEXEC = 1030,
    F_SETPIPE_SZ,
    F_GETPIPE_SZ,
};

enum {
    F_UNLCK = 2,
    LOCK_SH = 1,
    LOCK_EX = 2,
    LOCK_NB = 4,
    LOCK_UN = 8,
    FIONREAD = 0x541B,
    FIONBIO = 0x5421,
    FIONCLEX = 0x5450,
    FIOCLEX = 0x5451,
};

static VECTOR(struct descriptor {
    struct file *file;
    bool closes_on_exec;
}) table;

struct file *descriptor_file(int descriptor)
{
    return (unsigned)descriptor < table.capacity ? table.items[descriptor].file : NULL;
}

struct file *descriptor_for_io(int descriptor)
{
    struct file *file = descriptor_file(descriptor);
    return file && !(file->flags & O_PATH) ? file : NULL;
}

int descriptors_end(void)
{
    return (int)table.capacity;
}

static long set_descriptor(size_t number, struct file *file, bool closes_on_exec)
{
    if (number >= process.limits[RLIMIT_NOFILE].soft)
        return -EMFILE;
    if (!heap_reserve(&table, number + 1))
        return -ENOMEM;
    file->descriptors++;
    descriptor_close((int)number);
    table.items[number] = (struct descriptor){file, closes_on_exec};
    return (long)number;
}

static size_t free_from(size_t number)
{
    while (descriptor_file((int)number))
        number++;
    return number;
}

static void free_file(struct file *file)
{
    for (size_t i = 0; file->was_watched && i < table.capacity; i++)
        if (table.items[i].file)
            poll_forget(table.items[i].file->node, file);
    if (file->node->kind == NODE_PIPE)
        pipe_note_end(file, false);
    if (file->node->kind == NODE_SOCKET && !(file->flags & O_PATH))
        socket_close(file->node);
    if (file->lock)
        schedule_wake_all(WAIT_FILES);
    node_release(file->node);
    heap_give(file);
}

long descriptor_add_as(size_t number, struct inode *node, unsigned flags)
{
    if (!node)
        return -ENOMEM;
    node_hold(node);
    struct file *file = heap_take(sizeof *file);
    if (!file) {
        node_release(node);
        return -ENOMEM;
    }
    *file = (struct file){.node = node, .flags = flags & ~OPENING_FLAGS};
    if (node->kind == NODE_PIPE)
        pipe_note_end(file, true);
    const long result = set_descriptor(number, file, flags & O_CLOEXEC);
    if (result < 0)
        free_file(file);
    return result;
}

long descriptor_add(struct inode *node, unsigned flags)
{
    return descriptor_add_as(free_from(0), node, flags);
}

long descriptor_close(int descriptor)
{
    struct file *file = descriptor_file(descriptor);
    if (!file)
        return -EBADF;
    table.items[descriptor].file = NULL;
    if (!--file->descriptors)
        free_file(file);
    return 0;
}

bool descriptors_open(void)
{
    static const char *const paths[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    struct lookup found;
    memset(&table, 0, sizeof table);
    for (size_t i = 0; i < LENGTH(paths); i++)
        if (lookup_path(&found, AT_FDCWD, paths[i], true) ||
            descriptor_add(found.node, i ? O_WRONLY : O_RDONLY) < 0)
            return false;
    return true;
}

static long sys_close_range(unsigned first, unsigned last, unsigned flags)
{
    if (first > last)
        return -EINVAL;
    if (flags)
        return call_lack("close_range with flags");
    for (size_t number = first; number <= last && number < table.capacity; number++)
        descriptor_close((int)number);
    return 0;
}

static long sys_dup(int descriptor)
{
    struct file *file = descriptor_file(descriptor);
    return file ? set_descriptor(free_from(0), file, false) : -EBADF;
}

static long sys_dup3(int descriptor, unsigned copy, unsigned flags)
{
    struct file *file = descriptor_file(descriptor);
    if (flags & ~(unsigned)O_CLOEXEC || (unsigned)descriptor == copy)
        return -EINVAL;
    return file && copy < process.limits[RLIMIT_NOFILE].soft ? set_descriptor(copy, file, flags) : -EBADF;
}

static long sys_dup2(int descriptor, unsigned copy)
{
    return (unsigned)descriptor != copy  ? sys_dup3(descriptor, copy, 0)
           : descriptor_file(descriptor) ? descriptor
                                         : -EBADF;
}

/* A process's record locks never conflict with each other. */
static long lock_records(unsigned command, uintptr_t from)
{
    struct {
        int16_t type, whence;
        int64_t start, size;
        int32_t owner;
    } lock;
    if (user_read(&lock, from, sizeof lock))
        return -EFAULT;
    if (lock.type < 0 || lock.type > F_UNLCK)
        return -EINVAL;
    lock.type = F_UNLCK;
    return command == F_GETLK ? user_write(from, &lock, sizeof lock) : 0;
}

static long sys_fcntl(int descriptor, unsigned command, uint64_t value)
{
    struct file *file = descriptor_file(descriptor);
    if (!file)
        return -EBADF;
    const bool is_pipe = file->node->kind == NODE_PIPE || file->node->kind == NODE_STREAM;
    switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
        return (uint32_t)value >= process.limits[RLIMIT_NOFILE].soft
                   ? -EINVAL
                   : set_descriptor(free_from((uint32_t)value), file, command == F_DUPFD_CLOEXEC);
    case F_GETFD:
        return table.items[descriptor].closes_on_exec;
    case F_SETFD:
        table.items[descriptor].closes_on_exec = value & 1;
        return 0;
    case F_GETFL:
        return file->flags;
    case F_SETFL:
        file->flags = (file->flags & ~CHANGEABLE_FLAGS) | ((unsigned)value & CHANGEABLE_FLAGS);
        return 0;
    case F_GETLK:
    case F_SETLK:
    case F_SETLKW:
        return lock_records(command, value);
    case F_GETPIPE_SZ:
    case F_SETPIPE_SZ:
        return !is_pipe                                                  ? -EBADF
               : command == F_SETPIPE_SZ && (uint32_t)value > PIPE_BYTES ? -EPERM
                                                                         : (long)PIPE_BYTES;
    default:
        return call_lack("fcntl %u", command);
    }
}

static long sys_flock(int descriptor, unsigned operation)
{
    struct file *file = descriptor_for_io(descriptor);
    const unsigned kind = operation & ~(unsigned)LOCK_NB;
    if (kind != LOCK_SH && kind != LOCK_EX && kind != LOCK_UN)
        return -EINVAL;
    if (!file)
        return -EBADF;
    if (file->lock)
        schedule_wake_all(WAIT_FILES);
    file->lock = 0;
    for (size_t i = 0; kind != LOCK_UN && i < table.capacity; i++) {
        const struct file *other = table.items[i].file;
        if (other && other->node == file->node && other->lock && (other->lock | kind) & LOCK_EX)
            return operation & LOCK_NB ? -EAGAIN : schedule_wait(WAIT_FILES, NEVER, 0, CALL_INTERRUPTED);
    }
    file->lock = kind == LOCK_UN ? 0 : kind;
    return 0;
}

/* Nothing here is a terminal. */
static long sys_ioctl(int descriptor, unsigned request, uintptr_t argument)
{
    struct file *file = descriptor_for_io(descriptor);
    int value;
    if (!file)
        return -EBADF;
    const struct inode *node = file->node;
    if (request == FIOCLEX || request == FIONCLEX)
        return sys_fcntl(descriptor, F_SETFD, request == FIOCLEX);
    if (request == FIONBIO)
        return user_read(&value, argument, sizeof value)
                   ? -EFAULT
                   : sys_fcntl(descriptor, F_SETFL,
                               value ? file->flags | O_NONBLOCK : file->flags & ~(unsigned)O_NONBLOCK);
    if (request != FIONREAD ||
        (node->kind != NODE_FILE && node->kind != NODE_PIPE && node->kind != NODE_SOCKET))
        return -ENOTTY;
    value = (int)(node->size - file->offset);
    return user_write(argument, &value, sizeof value);
}

const struct call_entry descriptor_calls[] = {
    CALL_AS(close, descriptor_close),
    CALL(close_range),
    CALL(dup),
    CALL(dup2),
    CALL(dup3),
    CALL(fcntl),
    CALL(flock),
    CALL(ioctl),
    {0},
};
