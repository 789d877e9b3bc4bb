#include "app/linux/sockets.h"

#include "app/linux/access.h"
#include "app/linux/calls.h"
#include "app/linux/heap.h"
#include "app/linux/pipes.h"

#define OPENING_FLAGS ((unsigned)(O_CLOEXEC | O_NONBLOCK))
#define KNOWN_FLAGS   ((unsigned)(MSG_PEEK | MSG_DONTWAIT | MSG_WAITALL | MSG_NOSIGNAL))

enum {
    AF_UNIX = 1,
    SOCK_STREAM = 1,
    SOL_SOCKET = 1,
    SO_TYPE = 3,
    SO_ERROR = 4,
    SO_PROTOCOL = 38,
    SO_DOMAIN = 39,
    SHUT_RD = 0,
    SHUT_WR,
    SHUT_RDWR,
};

/* struct msghdr. */
struct message {
    uintptr_t name;
    uint32_t name_size;
    uintptr_t vector;
    size_t count;
    uintptr_t control;
    size_t control_size;
    uint32_t flags;
};

/* Nothing more comes to it, if it is still there. */
static void end_flow_to(struct inode *socket)
{
    if (!socket)
        return;
    socket->readers = socket->writers = 0;
    pipe_note_change(socket);
}

void socket_close(struct inode *socket)
{
    end_flow_to(socket->peer);
    if (socket->peer)
        socket->peer->peer = NULL;
    socket->peer = NULL;
}

static long open_end(unsigned flags)
{
    struct inode *socket = node_create(NODE_SOCKET, 0777);
    const long descriptor = descriptor_add(socket, flags | O_RDWR);
    if (descriptor < 0)
        return descriptor;
    socket->readers = socket->writers = 1;
    socket->ring = heap_take(PIPE_BYTES);
    if (socket->ring)
        return descriptor;
    descriptor_close((int)descriptor);
    return -ENOMEM;
}

static long sys_socketpair(int domain, unsigned type, int protocol, uintptr_t to)
{
    if (domain != AF_UNIX || (type & ~OPENING_FLAGS) != SOCK_STREAM || protocol)
        return call_lack("socketpair of anything but a local stream");
    int ends[2];
    for (size_t i = 0; i < LENGTH(ends); i++)
        ends[i] = (int)open_end(type & OPENING_FLAGS);
    const long error = ends[0] < 0 ? ends[0] : ends[1] < 0 ? ends[1] : user_write(to, ends, sizeof ends);
    for (size_t i = 0; i < LENGTH(ends); i++) {
        if (error)
            descriptor_close(ends[i]);
        else
            descriptor_file(ends[i])->node->peer = descriptor_file(ends[1 - i])->node;
    }
    return error;
}

static long check_socket(int descriptor)
{
    const struct file *file = descriptor_for_io(descriptor);
    return !file ? -EBADF : file->node->kind == NODE_SOCKET ? 0 : -ENOTSOCK;
}

static long sys_shutdown(int descriptor, unsigned how)
{
    const long error = check_socket(descriptor);
    if (error || how > SHUT_RDWR)
        return error ? error : -EINVAL;
    struct inode *socket = descriptor_file(descriptor)->node;
    end_flow_to(how == SHUT_WR ? NULL : socket);
    end_flow_to(how == SHUT_RD ? NULL : socket->peer);
    return 0;
}

static long transfer(int descriptor, enum permission way, struct buffers *buffers, unsigned flags)
{
    return flags & ~KNOWN_FLAGS
               ? call_lack("socket flags 0x%x", flags & ~KNOWN_FLAGS)
               : (way == R_OK ? pipe_read : pipe_write)(descriptor_file(descriptor), buffers, flags);
}

static long sys_sendto(int descriptor, uintptr_t from, size_t size, unsigned flags, uintptr_t name,
                       unsigned name_size)
{
    struct buffers buffers;
    long error = check_socket(descriptor);
    if (error || (error = buffers_open(&buffers, from, size)))
        return error;
    return name && name_size ? -EISCONN : transfer(descriptor, W_OK, &buffers, flags);
}

/* The sender has no name. */
static long sys_recvfrom(int descriptor, uintptr_t to, size_t size, unsigned flags, uintptr_t name,
                         uintptr_t name_size)
{
    struct buffers buffers;
    long error = check_socket(descriptor);
    if (error || (error = buffers_open(&buffers, to, size)))
        return error;
    const long result = transfer(descriptor, R_OK, &buffers, flags);
    return result >= 0 && name && user_write(name_size, &(uint32_t){0}, sizeof(uint32_t)) ? -EFAULT : result;
}

static long open_message(int descriptor, uintptr_t from, struct message *message, struct buffers *buffers)
{
    long error = check_socket(descriptor);
    if (error || (error = user_read(message, from, sizeof *message)))
        return error;
    error = buffers_open_vector(buffers, message->vector, message->count);
    return error == -EINVAL ? -EMSGSIZE : error;
}

static long sys_sendmsg(int descriptor, uintptr_t from, unsigned flags)
{
    struct message message;
    struct buffers buffers;
    const long error = open_message(descriptor, from, &message, &buffers);
    if (error)
        return error;
    return message.name && message.name_size ? -EISCONN
           : message.control_size            ? call_lack("sendmsg with control data")
                                             : transfer(descriptor, W_OK, &buffers, flags);
}

static long sys_recvmsg(int descriptor, uintptr_t at, unsigned flags)
{
    struct message message;
    struct buffers buffers;
    long result = open_message(descriptor, at, &message, &buffers);
    if (result || (result = transfer(descriptor, R_OK, &buffers, flags)) < 0)
        return result;
    message.control_size = message.name_size = message.flags = 0;
    return user_write(at, &message, sizeof message) ? -EFAULT : result;
}

/* `*size_at` has how much room there is. It gets the whole size of a name, but of an option what was stored.
 */
static long write_sized(uintptr_t to, uintptr_t size_at, const void *value, int size, bool is_name)
{
    int room;
    if (user_read(&room, size_at, sizeof room))
        return -EFAULT;
    if (room < 0)
        return -EINVAL;
    const int stored = room < size ? room : size;
    return user_write(to, value, (size_t)stored)
               ? -EFAULT
               : user_write(size_at, is_name ? &size : &stored, sizeof size);
}

/* Neither end is bound, so a name is only its family. */
static long sys_getsockname(int descriptor, uintptr_t to, uintptr_t size_at)
{
    const long error = check_socket(descriptor);
    return error ? error : write_sized(to, size_at, &(uint16_t){AF_UNIX}, sizeof(uint16_t), true);
}

static long sys_getsockopt(int descriptor, int level, int option, uintptr_t to, uintptr_t size_at)
{
    const long error = check_socket(descriptor);
    const int value = option == SO_TYPE ? SOCK_STREAM : 0, domain = AF_UNIX;
    if (error)
        return error;
    if (level != SOL_SOCKET ||
        (option != SO_TYPE && option != SO_ERROR && option != SO_PROTOCOL && option != SO_DOMAIN))
        return call_lack("getsockopt %d at level %d", option, level);
    return write_sized(to, size_at, option == SO_DOMAIN ? &domain : &value, sizeof value, false);
}

/* Programs use these too to find out whether a descriptor is a socket. */
static long lack_on_socket(int descriptor)
{
    const long error = check_socket(descriptor);
    return error ? error : call_unknown();
}

const struct call_entry socket_calls[] = {
    CALL(socketpair),
    CALL(shutdown),
    CALL(sendto),
    CALL(recvfrom),
    CALL(sendmsg),
    CALL(recvmsg),
    CALL(getsockname),
    CALL_AS(getpeername, sys_getsockname),
    CALL(getsockopt),
    CALL_AS(setsockopt, lack_on_socket),
    CALL_AS(bind, lack_on_socket),
    CALL_AS(connect, lack_on_socket),
    CALL_AS(listen, lack_on_socket),
    CALL_AS(accept, lack_on_socket),
    CALL_AS(accept4, lack_on_socket),
    CALL_AS(sendmmsg, lack_on_socket),
    CALL_AS(recvmmsg, lack_on_socket),
    {0},
};
