/*
 * Linux's numbers that several of our files need, from its uapi headers. newlib has other numbers under the
 * same names, so nothing in this folder includes its errno.h, fcntl.h, signal.h or sys/stat.h.
 */
#pragma once

#include <stdint.h>

enum linux_error {
    EPERM = 1,
    ENOENT = 2,
    ESRCH = 3,
    EINTR = 4,
    ENXIO = 6,
    E2BIG = 7,
    EBADF = 9,
    ECHILD = 10,
    EAGAIN = 11,
    ENOMEM = 12,
    EACCES = 13,
    EFAULT = 14,
    EBUSY = 16,
    EEXIST = 17,
    ENODEV = 19,
    ENOTDIR = 20,
    EISDIR = 21,
    EINVAL = 22,
    EMFILE = 24,
    ENOTTY = 25,
    EFBIG = 27,
    ENOSPC = 28,
    ESPIPE = 29,
    EPIPE = 32,
    ERANGE = 34,
    ENAMETOOLONG = 36,
    ENOSYS = 38,
    ENOTEMPTY = 39,
    ELOOP = 40,
    ENOTSOCK = 88,
    EMSGSIZE = 90,
    EOPNOTSUPP = 95,
    EISCONN = 106,
    ETIMEDOUT = 110,
};

enum linux_signal {
    SIGILL = 4,
    SIGTRAP = 5,
    SIGBUS = 7,
    SIGFPE = 8,
    SIGKILL = 9,
    SIGSEGV = 11,
    SIGPIPE = 13,
    SIGALRM = 14,
    SIGCHLD = 17,
    SIGCONT = 18,
    SIGSTOP = 19,
    SIGURG = 23,
    SIGWINCH = 28,
    LAST_SIGNAL = 64,
};

enum open_flag {
    O_RDONLY = 0,
    O_WRONLY = 01,
    O_RDWR = 02,
    O_ACCMODE = 03,
    O_CREAT = 0100,
    O_EXCL = 0200,
    O_NOCTTY = 0400,
    O_TRUNC = 01000,
    O_APPEND = 02000,
    O_NONBLOCK = 04000,
    O_LARGEFILE = 0100000,
    O_DIRECTORY = 0200000,
    O_NOFOLLOW = 0400000,
    O_CLOEXEC = 02000000,
    O_PATH = 010000000,
    O_TMPFILE = 020000000, /* with O_DIRECTORY */
};

enum at_flag {
    AT_FDCWD = -100,
    AT_SYMLINK_NOFOLLOW = 0x100,
    AT_REMOVEDIR = 0x200,
    AT_EACCESS = 0x200,
    AT_SYMLINK_FOLLOW = 0x400,
    AT_NO_AUTOMOUNT = 0x800,
    AT_EMPTY_PATH = 0x1000,
};

enum permission {
    X_OK = 1,
    W_OK = 2,
    R_OK = 4,
};

enum protection {
    PROT_READ = 1,
    PROT_WRITE = 2,
    PROT_EXEC = 4,
};

enum poll_event {
    POLLIN = 0x1,
    POLLPRI = 0x2,
    POLLOUT = 0x4,
    POLLERR = 0x8,
    POLLHUP = 0x10,
    POLLNVAL = 0x20,
    POLLRDNORM = 0x40,
    POLLWRNORM = 0x100,
    POLLRDHUP = 0x2000,
};

enum resource {
    RLIMIT_STACK = 3,
    RLIMIT_CORE = 4,
    RLIMIT_NOFILE = 7,
    RESOURCES = 16,
};

struct limit {
    uint64_t soft, hard;
};

/* A struct timespec or a struct timeval. */
struct linux_time {
    int64_t seconds, fraction;
};
