/* Usage: calls GROUP, in an empty folder. Prints what system calls do, for comparing with Linux. */
#include <dirent.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <time.h>

#include "tests/programs/linux/show.h"

#define PAGE      4096L
#define RW        (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

static char text[1 << 17];
static struct stat status;

static void files(void)
{
    umask(022);
    const int file = (int)SHOW(open("a", O_RDWR | O_CREAT | O_EXCL, 0666) - dup(0));
    const int a = open("a", O_RDWR), reading = open("a", O_RDONLY),
              appending = open("a", O_WRONLY | O_APPEND);
    SHOW(file + open("a", O_CREAT | O_EXCL, 0666) + 1);
    SHOW(write(a, "hello", 5));
    SHOW(pwrite(a, "far", 3, 2 * PAGE - 1));
    SHOW(write(appending, "end", 3));
    SHOW(write(reading, "x", 1));
    SHOW(read(appending, text, 1));
    SHOW(read(reading, text, sizeof text));
    SHOW(printf("%.5s %d %.6s\n", text, text[PAGE], text + 2 * PAGE - 1));
    SHOW(lseek(a, -1, SEEK_SET));
    SHOW(lseek(a, -2, SEEK_END));
    SHOW(lseek(dup(a), 0, SEEK_CUR));
    SHOW(ftruncate(a, 2) + ftruncate(a, 9));
    SHOW(pread(a, text, 99, 0) + text[1] + text[2]);
    SHOW(ftruncate(reading, 0));
    SHOW(pwritev(a, (struct iovec[]){{"ab", 2}, {"", 0}, {"cd", 2}}, 3, 1));
    SHOW(preadv(a, (struct iovec[]){{text, 1}, {text + 2, 3}}, 2, 0) + text[4]);
    SHOW(fstat(a, &status) + status.st_mode + status.st_size);
    SHOW(fcntl(appending, F_GETFL));
    SHOW(fcntl(fcntl(a, F_DUPFD_CLOEXEC, 100), F_GETFD));
    SHOW(dup2(a, 200) + close(200) + close(200));
    SHOW(flock(a, LOCK_EX) + flock(reading, LOCK_SH | LOCK_NB));
    SHOW(ioctl(a, TCGETS, text));
    SHOW(futimens(a, (struct timespec[]){{1, 2}, {3, 4}}) + fstat(a, &status) + status.st_mtime);
    SHOW(unlink("a") + fstat(a, &status) + (long)status.st_nlink + pread(a, text, 3, 0));
    SHOW(write(open("/dev/full", O_WRONLY), "x", 1));
    SHOW(read(open("/dev/zero", O_RDONLY), text, 9) + read(open("/dev/null", O_RDONLY), text, 9));
}

static void names(void)
{
    struct dirent **list;
    SHOW(mkdir("d", 0777) + mkdir("d/e/", 0777) + close(creat("d/f", 0600)));
    SHOW(mkdir("d", 0777));
    SHOW(mkdir("absent/d", 0777));
    SHOW(open("d/f/", O_RDONLY));
    SHOW(open("d/f/g", O_RDONLY));
    SHOW(open("d", O_WRONLY));
    SHOW(open("d/f", O_DIRECTORY));
    SHOW(open("", O_RDONLY));
    SHOW(read(open("d", O_RDONLY), text, 1));
    SHOW(open(memset(text, 'x', 300), O_RDONLY));
    SHOW(symlink("d/e", "link") + symlink("loop", "loop") + symlink("d/new", "dangling"));
    SHOW(stat("link/../f", &status) + status.st_mode);
    SHOW(lstat("link", &status) + status.st_mode + status.st_size);
    SHOW(open("loop", O_RDONLY));
    SHOW(open("link", O_RDONLY | O_NOFOLLOW));
    SHOW(close(creat("dangling", 0644)) + access("d/new", R_OK));
    SHOW(readlink("link", text, 2));
    SHOW(readlink("d", text, 9));
    SHOW(link("d/f", "hard") + stat("d/f", &status) + (long)status.st_nlink);
    SHOW(access("hard", X_OK));
    SHOW(rmdir("d"));
    SHOW(rmdir("hard"));
    SHOW(rmdir("d/e/."));
    SHOW(unlink("d"));
    SHOW(rename("d", "d/e/inner"));
    SHOW(rename("hard", "d"));
    SHOW(rename("d/e", "hard"));
    SHOW(renameat2(AT_FDCWD, "hard", AT_FDCWD, "link", RENAME_NOREPLACE));
    SHOW(rename("hard", "d/new") + rename("d/e", "d/moved") + access("link", F_OK));
    SHOW(fstatat(open("d", O_PATH), "moved", &status, 0) + S_ISDIR(status.st_mode));
    for (int i = 0, count = scandir("d", &list, NULL, alphasort); i < count; i++)
        printf("%s %d\n", list[i]->d_name, list[i]->d_type);
    SHOW(chdir("d/moved") + puts(strrchr(getcwd(text, sizeof text), '/')));
    SHOW(rmdir("../moved") + creat("late", 0666));
    CALL(getcwd, text, sizeof text);
}

static sigjmp_buf escape;
static volatile int caught;

static void on_fault(int signal, siginfo_t *info, void *context)
{
    (void)context;
    siglongjmp(escape, 100 * signal + (signal == SIGTRAP ? 0 : info->si_code));
}

static void catch_faults(void)
{
    static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaction(signals[i],
                  &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
}

/* 0, or 100 times the signal plus its code. */
#define FAULT(statement)                                                                                     \
    do {                                                                                                     \
        const int outcome = sigsetjmp(escape, 1);                                                            \
        if (!outcome)                                                                                        \
            ({ statement; });                                                                                \
        show(#statement, outcome);                                                                           \
    } while (0)

static void memory(void)
{
    static char *volatile area, *volatile shared, *volatile private;
    catch_faults();
    area = mmap(NULL, 1500 * PAGE, RW, ANONYMOUS, -1, 0);
    for (long i = 0; i < 1500; i++)
        area[i * PAGE] = (char)i;
    SHOW(mprotect(area + 600 * PAGE, 1, PROT_READ) + munmap(area + 1400 * PAGE, PAGE));
    FAULT(area[600 * PAGE] = 1);
    FAULT(area[601 * PAGE + 1] = 1);
    FAULT(area[1400 * PAGE] = 1);
    FAULT(((void (*)(void))area)());
    SHOW(mprotect(area + 1399 * PAGE, 2 * PAGE, RW));
    SHOW(mprotect(area + 1, 1, RW));
    SHOW(mprotect(area, PAGE * 2, PROT_NONE) + mprotect(area, PAGE * 2, RW) + area[PAGE]);
    SHOW(madvise(area + 2 * PAGE, PAGE, MADV_DONTNEED) + area[2 * PAGE] + area[3 * PAGE]);
    SHOW(mmap(area, PAGE, RW, ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
    SHOW(mmap(NULL, 0, RW, ANONYMOUS, -1, 0));
    SHOW(mremap(area, 600 * PAGE, 700 * PAGE, 0));
    area = mremap(area, 600 * PAGE, 2000 * PAGE, MREMAP_MAYMOVE);
    SHOW(area[5 * PAGE] + area[599 * PAGE] + area[1999 * PAGE]);
    area = mmap(NULL, 1L << 40, PROT_NONE, ANONYMOUS | MAP_NORESERVE, -1, 0);
    SHOW(mprotect(area + (1L << 39), PAGE, RW) + ++area[1L << 39] + munmap(area, 1L << 40));

    const int file = open("mapped", O_RDWR | O_CREAT, 0600);
    SHOW(write(file, "abc", 3));
    shared = mmap(NULL, 2 * PAGE, RW, MAP_SHARED, file, 0);
    private = mmap(NULL, PAGE, RW, MAP_PRIVATE, file, 0);
    private[0] = 'p';
    shared[1] = 's';
    SHOW(pwrite(file, "w", 1, 2) + pread(file, text, 9, 0) + printf("%s %s %c\n", text, shared, *private));
    FAULT(shared[PAGE] = 1);
    SHOW(ftruncate(file, 2 * PAGE) + ++shared[PAGE] + pread(file, text, 1, PAGE) + *text);
    SHOW(mmap(NULL, PAGE, RW, MAP_SHARED, open("mapped", O_RDONLY), 0));
    SHOW(mprotect(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, open("mapped", O_RDONLY), 0), PAGE, RW));

    struct rlimit stack;
    getrlimit(RLIMIT_STACK, &stack);
    stack.rlim_cur = 40 << 20;
    SHOW(setrlimit(RLIMIT_STACK, &stack));
    FAULT(__asm__ volatile("sub $0x2000000, %rsp; push %rax; add $0x2000008, %rsp"));

    area = sbrk(10 * PAGE);
    area[9 * PAGE] = 1;
    SHOW(brk(area) + brk(area + 10 * PAGE) + area[9 * PAGE]);
}

static void count_signal(int signal)
{
    /* The interrupted code must find its vector registers as they were. */
    __asm__ volatile("pxor %%xmm5, %%xmm5" : : : "xmm5");
    caught += signal;
}

/* NOLINTNEXTLINE(misc-no-recursion): until the stack is used up */
static __attribute__((noinline)) int descend(const volatile char *above)
{
    volatile char frame[PAGE];
    frame[0] = *above;
    return caught < 0 ? 0 : descend(frame) + frame[0];
}

static void signals(void)
{
    sigset_t set, pending;
    int ends[2];
    catch_faults();
    SHOW(sigaltstack(&(stack_t){text, 0, 99}, NULL));
    SHOW(sigaltstack(&(stack_t){text, 0, sizeof text}, NULL));
    FAULT(descend(""));
    FAULT(__asm__ volatile("xor %%ecx, %%ecx; div %%ecx" : : : "eax", "ecx", "edx"));
    FAULT(__builtin_trap());
    FAULT(__asm__ volatile("int3"));
    FAULT(__asm__ volatile("cli"));
    SHOW(sigaction(SIGKILL, &(struct sigaction){.sa_handler = count_signal}, NULL));

    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL);
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    SHOW(sigprocmask(SIG_BLOCK, &set, NULL) + raise(SIGUSR1) + raise(SIGUSR1) + caught);
    SHOW(sigpending(&pending) + sigismember(&pending, SIGUSR1));
    sigemptyset(&pending);
    SHOW(sigsuspend(&pending));
    SHOW(kill(getpid(), SIGUSR1) + sigtimedwait(&set, NULL, &(struct timespec){0}));
    SHOW(sigtimedwait(&set, NULL, &(struct timespec){0, 1000}));
    SHOW(caught + raise(SIGCHLD));

    const struct itimerval soon = {.it_value.tv_usec = 20000};
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_signal}, NULL);
    SHOW(pipe(ends) + setitimer(ITIMER_REAL, &soon, NULL) + read(ends[0], text, 1));
    struct timespec rest = {0};
    SHOW(setitimer(ITIMER_REAL, &soon, NULL) + nanosleep(&(struct timespec){9, 500000000}, &rest));
    SHOW(rest.tv_sec > 0);
    long kept = 12345;
    caught = 0;
    setitimer(ITIMER_REAL, &soon, NULL);
    __asm__ volatile("movq %0, %%xmm5; 1: cmpl $0, %1; je 1b; movq %%xmm5, %0"
                     : "+r"(kept)
                     : "m"(caught)
                     : "xmm5");
    SHOW(kept + alarm(9) + alarm(0));
    SHOW((signal(SIGPIPE, SIG_IGN), close(ends[0]) + write(ends[1], "x", 1)));
}

static void *fill_pipe(void *end)
{
    static char bytes[200000];
    const long written = write(*(int *)end, bytes, sizeof bytes);
    close(*(int *)end);
    return (void *)written;
}

static pthread_mutex_t robust;

static void *die_holding(void *unused)
{
    pthread_mutex_lock(&robust);
    pthread_exit(unused);
}

static void *sleep_for_ever(void *unused)
{
    pause();
    return unused;
}

static void waiting(void)
{
    int ends[2], word = 1;
    pthread_t thread;
    void *result;
    long total = 0;
    SHOW(pipe2(ends, O_NONBLOCK) + read(ends[0], text, 1));
    SHOW(write(ends[1], text, sizeof text));
    struct pollfd both[] = {{ends[0], POLLIN, 0}, {ends[1], POLLOUT, 0}, {99, POLLIN, 0}, {-1, POLLIN, 0}};
    SHOW(poll(both, 4, -1));
    SHOW(both[0].revents * 10000 + both[1].revents * 100 + both[2].revents);
    fd_set set = {0};
    FD_SET(ends[1], &set);
    SHOW(select(ends[1] + 1, NULL, &set, NULL, &(struct timeval){0, 1000}) + FD_ISSET(ends[1], &set));

    const int epoll = epoll_create1(0), event = eventfd(2, EFD_SEMAPHORE);
    struct epoll_event news = {EPOLLIN | EPOLLET, {.u32 = 7}};
    SHOW(epoll_ctl(epoll, EPOLL_CTL_ADD, event, &news) + epoll_ctl(epoll, EPOLL_CTL_ADD, event, &news));
    SHOW(epoll_wait(epoll, &news, 1, 9) + news.data.u32 + epoll_wait(epoll, &news, 1, 1));
    SHOW(read(event, text, 8) + *text + eventfd_write(event, 1) + close(event) +
         epoll_wait(epoll, &news, 1, 0));

    SHOW(pipe(ends) + pthread_create(&thread, NULL, fill_pipe, &ends[1]));
    for (long size; (size = read(ends[0], text, 5000)) > 0;)
        total += size;
    SHOW(pthread_join(thread, &result) + (long)result + total);

    CALL(futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);
    CALL(futex, &word, FUTEX_WAIT, 1, &(struct timespec){0, 1000});
    CALL(futex, &word, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 1, &(struct timespec){1, 0}, NULL, 1);
    CALL(futex, &word, FUTEX_WAKE, 1);
    CALL(nanosleep, &(struct timespec){0, 1000000000}, NULL);
    CALL(clock_gettime, 99, text);

    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust, &attributes);
    SHOW(pthread_create(&thread, NULL, die_holding, NULL) + pthread_join(thread, NULL) +
         pthread_mutex_lock(&robust));
    SHOW(pthread_create(&thread, NULL, sleep_for_ever, NULL) + usleep(1000) + pthread_cancel(thread));
    SHOW(pthread_join(thread, &result) + (result == PTHREAD_CANCELED));
}

/* Each call gets each wild pointer in each place that takes one. */
static void pointers(void)
{
    const char *read_only = mmap(NULL, 2 * PAGE, PROT_READ, ANONYMOUS, -1, 0);
    const long wild[] = {
        8, 0x200000, 0x3F000000, 0x400040000000, 0x800000000000, -2 * PAGE, (long)read_only + PAGE};
    const long file = open("file", O_RDWR | O_CREAT, 0600), folder = open(".", O_RDONLY),
               epoll = epoll_create1(0);
    const long event = eventfd(1, 0), zero = open("/dev/zero", O_RDONLY);
    const struct timespec instant = {0};
    const sigset_t none = {0};
    munmap((char *)read_only + PAGE, PAGE);
    SHOW(pwrite((int)file, "data", 4, 0) + symlink("file", "link") + read((int)file, (char *)read_only, 1));
    epoll_ctl((int)epoll, EPOLL_CTL_ADD, (int)event, &(struct epoll_event){.events = EPOLLIN});
    for (size_t i = 0; i < sizeof wild / sizeof *wild; i++) {
        const long p = wild[i];
        const struct iovec vector = {(void *)p, 1};
        /* clang-format off */
        CALL(read, file, p, 1); CALL(read, zero, p, 1); CALL(write, file, p, 1); CALL(pread64, file, p, 1, 0);
        CALL(pwrite64, file, p, 1, 0); CALL(readv, file, p, 1); CALL(readv, file, &vector, 1); CALL(writev, file, p, 1);
        CALL(writev, file, &vector, 1); CALL(preadv, file, p, 1, 0, 0); CALL(pwritev, file, p, 1, 0, 0);
        CALL(write, event, p, 8); CALL(getrandom, p, 1, 0); CALL(open, p, 0); CALL(openat, folder, p, 0);
        CALL(creat, p, 0); CALL(stat, p, text); CALL(stat, ".", p); CALL(lstat, ".", p); CALL(fstat, file, p);
        CALL(newfstatat, folder, p, text, AT_EMPTY_PATH); CALL(statx, folder, ".", 0, 0, p); CALL(statfs, ".", p);
        CALL(fstatfs, file, p); CALL(access, p, 0); CALL(readlink, "link", p, 9); CALL(readlink, p, text, 9);
        CALL(getdents64, folder, p, 999); CALL(getcwd, p, 4096); CALL(chdir, p); CALL(mkdir, p, 0); CALL(rmdir, p);
        CALL(unlink, p); CALL(rename, p, "x"); CALL(rename, "file", p); CALL(link, "file", p); CALL(symlink, p, "x");
        CALL(symlink, "x", p); CALL(chmod, p, 0); CALL(chown, p, -1, -1); CALL(truncate, p, 0);
        CALL(utimensat, folder, "file", p, 0); CALL(memfd_create, p, 0); CALL(fcntl, file, F_GETLK, p);
        CALL(ioctl, file, FIONREAD, p); CALL(ioctl, file, FIONBIO, p); CALL(pipe2, p, 0); CALL(poll, p, 1, 0);
        CALL(ppoll, NULL, 0, p, NULL, 8); CALL(ppoll, NULL, 0, &instant, p, 8); CALL(select, 1, p, 0, 0, 0);
        CALL(select, 0, 0, 0, 0, p); CALL(pselect6, 0, 0, 0, 0, 0, p); CALL(epoll_ctl, epoll, EPOLL_CTL_MOD, event, p);
        CALL(epoll_wait, epoll, p, 1, 0); CALL(mincore, read_only, 1, p); CALL(rt_sigaction, SIGUSR1, p, 0, 8);
        CALL(rt_sigaction, SIGUSR1, 0, p, 8); CALL(rt_sigprocmask, 0, p, 0, 8); CALL(rt_sigprocmask, 0, 0, p, 8);
        CALL(rt_sigpending, p, 8); CALL(rt_sigsuspend, p, 8); CALL(rt_sigtimedwait, p, 0, &instant, 8);
        CALL(rt_sigtimedwait, &none, 0, p, 8); CALL(sigaltstack, p, 0); CALL(sigaltstack, 0, p);
        CALL(clock_gettime, CLOCK_MONOTONIC, p); CALL(clock_getres, CLOCK_MONOTONIC, p); CALL(gettimeofday, p, 0);
        CALL(gettimeofday, 0, p); CALL(time, p); CALL(nanosleep, p, 0); CALL(clock_nanosleep, 0, 0, p, 0);
        CALL(getitimer, 0, p); CALL(setitimer, 0, p, 0); CALL(times, p); CALL(getrusage, 0, p); CALL(uname, p);
        CALL(sysinfo, p); CALL(getrlimit, 0, p); CALL(setrlimit, 0, p); CALL(prlimit64, 0, 0, p, 0);
        CALL(getresuid, text, text, p); CALL(getresgid, p, text, text); CALL(futex, p, FUTEX_WAIT, 0, 0);
        CALL(futex, p, FUTEX_WAKE, 1); CALL(futex, text, FUTEX_WAIT, 0, p); CALL(get_robust_list, 0, p, text);
        CALL(arch_prctl, 0x1003, p); CALL(prctl, PR_SET_NAME, p); CALL(prctl, PR_GET_NAME, p); CALL(getcpu, p, 0, 0);
        CALL(sched_getaffinity, 0, 1024, p); CALL(sched_setaffinity, 0, 8, p); CALL(sched_getparam, 0, p);
        /* clang-format on */
    }
}

static int ends[2];

static void *send_much(void *unused)
{
    static char bytes[1 << 20];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)(i % 251);
    return send(ends[1], bytes, sizeof bytes, 0) == sizeof bytes ? unused : ends;
}

static int events_of(int descriptor)
{
    struct pollfd item = {descriptor, POLLIN | POLLOUT | POLLRDHUP, 0};
    poll(&item, 1, 0);
    return item.revents;
}

static void sockets(void)
{
    static const long calls[] = {SYS_connect,    SYS_accept,     SYS_accept4,     SYS_sendto,
                                 SYS_recvfrom,   SYS_sendmsg,    SYS_recvmsg,     SYS_shutdown,
                                 SYS_bind,       SYS_listen,     SYS_getsockname, SYS_getpeername,
                                 SYS_setsockopt, SYS_getsockopt, SYS_sendmmsg,    SYS_recvmmsg};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        SHOW(syscall(calls[i], 0, text, 0, 0, 0, 0));
        SHOW(syscall(calls[i], 999, text, 0, 0, 0, 0));
    }
    int value;
    socklen_t size = 99;
    pthread_t thread;
    struct msghdr message = {.msg_iov = (struct iovec[]){{text, 1}, {text + 9, 2}}, .msg_iovlen = 2};
    CALL(socketpair, AF_UNIX, SOCK_STREAM, 0, 8);
    SHOW(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
    SHOW(fstat(ends[0], &status) + status.st_mode);
    SHOW(getpeername(ends[0], (void *)text, &size) + text[0]);
    SHOW(size);
    SHOW(getsockopt(ends[0], SOL_SOCKET, SO_TYPE, &value, &(socklen_t){sizeof value}) ? -1 : value);
    SHOW(recv(ends[0], text, 9, MSG_DONTWAIT));
    SHOW(write(ends[0], "hello", 5));
    SHOW(events_of(ends[0]) * 100 + events_of(ends[1]));
    SHOW(recv(ends[1], text, 9, MSG_PEEK));
    SHOW(recvmsg(ends[1], &message, 0));
    SHOW(sendmsg(ends[1], &message, 0));
    SHOW(read(ends[1], text, 9));
    SHOW(read(ends[0], text + 2, 9));
    printf("%.5s\n", text);

    pthread_create(&thread, NULL, send_much, NULL);
    for (int i = 0; i < 8; i++) {
        SHOW(recv(ends[0], text, sizeof text, MSG_WAITALL));
        SHOW(text[0] + 256 * text[sizeof text - 1]);
    }
    pthread_join(thread, NULL);
    SHOW(shutdown(ends[0], SHUT_WR));
    SHOW(send(ends[0], "x", 1, MSG_NOSIGNAL));
    SHOW(read(ends[1], text, 9));
    SHOW(events_of(ends[1]));
    SHOW(write(ends[1], "last", 4));
    SHOW(close(ends[1]) + events_of(ends[0]));
    SHOW(read(ends[0], text, 9));
    SHOW(read(ends[0], text, 9));
}

static sigjmp_buf after_bus_error;

static void leave_handler(int signal)
{
    siglongjmp(after_bus_error, signal);
}

static int byte_at(const volatile char *address)
{
    if (sigsetjmp(after_bus_error, 1))
        return -SIGBUS;
    return *address;
}

static void truncation(void)
{
    const int file = open("file", O_RDWR | O_CREAT, 0600);
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = leave_handler}, NULL);
    SHOW(ftruncate(file, 3 * PAGE));
    char *shared = mmap(NULL, 3 * PAGE, RW, MAP_SHARED, file, 0),
         *private = mmap(NULL, 2 * PAGE, RW, MAP_PRIVATE, file, PAGE);
    memset(shared, 1, 3 * PAGE);
    memset(private, 2, 2 * PAGE);
    for (long size = PAGE + 1; size <= 3 * PAGE; size += PAGE) {
        SHOW(ftruncate(file, size));
        printf("%d %d %d %d %d\n", byte_at(shared + PAGE), byte_at(shared + PAGE + 1),
               byte_at(shared + 2 * PAGE), byte_at(private), byte_at(private + PAGE));
    }
    SHOW(close(open("file", O_WRONLY | O_TRUNC)) + byte_at(shared));
}

static void *wait_for_byte(void *unused)
{
    return read(ends[0], &(char){0}, 1) == 1 ? unused : ends;
}

static int count_entries(const char *path)
{
    int count = 0;
    DIR *folder = opendir(path);
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

static void own_files(void)
{
    pthread_t thread;
    SHOW(pipe(ends));
    pthread_create(&thread, NULL, wait_for_byte, NULL);
    SHOW(pthread_setname_np(thread, "worker"));
    SHOW(pthread_getname_np(thread, text, 16));
    puts(text);
    SHOW(count_entries("/proc/self/task"));
    SHOW(dup2(ends[1], 70));
    SHOW(write(open("/dev/fd/70", O_WRONLY), "x", 1));
    pthread_join(thread, NULL);

    const int before = count_entries("/proc/self/fd");
    SHOW(dup2(open("file", O_RDWR | O_CREAT, 0600), 71) + write(71, "data", 4));
    SHOW(count_entries("/proc/self/fd") - before);
    text[readlink("/proc/self/fd/71", text, PAGE) & (PAGE - 1)] = '\0';
    puts(basename(text));
    SHOW(unlink("file") + read(open("/proc/self/fd/71", O_RDONLY), text, 9));
    SHOW(close(71) + open("/dev/fd/71", O_RDONLY));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } groups[] = {{"files", files},     {"names", names},           {"memory", memory},
                  {"signals", signals}, {"waiting", waiting},       {"pointers", pointers},
                  {"sockets", sockets}, {"truncation", truncation}, {"own_files", own_files}};
    for (size_t i = 0; argc == 2 && i < sizeof groups / sizeof *groups; i++) {
        if (strcmp(argv[1], groups[i].name) == 0) {
            puts(argv[1]);
            groups[i].run();
            return 0;
        }
    }
    return 2;
}
