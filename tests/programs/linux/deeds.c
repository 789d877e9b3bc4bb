/* Usage: deeds DEED [ARG...]. What a Linux program may do, well or badly. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>

#include "lib/base/random.h"
#include "tests/programs/linux/show.h"

#define KEEP __attribute__((noinline))

static char **arguments;

static long number(int index)
{
    return strtol(arguments[index], NULL, 0);
}

/* Two instructions a round. */
static inline __attribute__((always_inline)) void spin(long rounds)
{
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds));
}

static KEEP void *seventy(void *rounds)
{
    spin(7 * (long)rounds);
    return NULL;
}

static KEEP void *thirty(void *rounds)
{
    spin(3 * (long)rounds);
    return NULL;
}

static void two_threads(void)
{
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, seventy, (void *)number(0));
    pthread_create(&threads[1], NULL, thirty, (void *)number(0));
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

static volatile long turn;

static void *take_turn(void *own)
{
    while (turn != (long)own)
        ;
    turn++;
    return NULL;
}

/* Each waits by spinning for the one that was started after it. */
static void spinners(void)
{
    pthread_t thread;
    for (long i = number(0); i--;)
        pthread_create(&thread, NULL, take_turn, (void *)i);
    take_turn((void *)number(0));
}

static void *return_cpu(void *unused)
{
    (void)unused;
    __atomic_add_fetch(&turn, 1, __ATOMIC_SEQ_CST);
    while (turn < number(0))
        ;
    return (void *)(long)sched_getcpu();
}

static void cpus(void)
{
    pthread_t threads[64] = {0};
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    for (long i = 1; i < number(0); i++)
        pthread_create(&threads[i], NULL, return_cpu, NULL);
    long used = 1L << (long)return_cpu(NULL);
    for (long i = 1; i < number(0); i++) {
        void *cpu;
        pthread_join(threads[i], &cpu);
        used |= 1L << (long)cpu;
    }
    printf("online %ld, allowed %d, used %#lx", sysconf(_SC_NPROCESSORS_ONLN), CPU_COUNT(&set), used);
    CPU_ZERO(&set);
    CPU_SET(1, &set);
    sched_setaffinity(0, sizeof set, &set);
    printf(", moved to %d\n", sched_getcpu());
}

static KEEP int compare(const void *left, const void *right)
{
    spin(20);
    return *(const int *)left - *(const int *)right;
}

static KEEP void sort(int signal)
{
    static int numbers[4000];
    uint64_t random = (uint64_t)signal;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        numbers[i] = (int)random_below(&random, 99999);
    qsort(numbers, sizeof numbers / sizeof *numbers, sizeof *numbers, compare);
    turn++;
}

static KEEP void *sort_in_handler(void *unused)
{
    raise(SIGUSR1);
    return turn ? unused : NULL;
}

/* Stacks that go through the C library, a signal's frame and a thread's start. */
static void stacks(void)
{
    pthread_t thread;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = sort}, NULL);
    for (long i = 0; i < number(0); i++) {
        sort(0);
        pthread_create(&thread, NULL, sort_in_handler, NULL);
        pthread_join(thread, NULL);
    }
}

/* The meter counts between the markers. */
static void plain_calls(void)
{
    for (long i = 0; i < number(0); i++) {
        long call = SYS_getppid;
        __asm__ volatile("nopl 0x62700001(%%rax); syscall; nopl 0x62700002(%%rax)"
                         : "+a"(call)
                         :
                         : "rcx", "r11", "memory");
    }
}

static void layout(void)
{
    unsigned long random;
    getrandom(&random, sizeof random, 0);
    char *heap = malloc(1);
    printf("%p %p %p %p %lx\n", (void *)layout, (void *)heap, (void *)stdout, (void *)&random, random);
    free(heap);
}

/* Touches one page in every `step` of so many MiB. */
static void touch(void)
{
    const long size = number(0) << 20;
    char *memory = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long at = 0; at < size; at += 4096 * number(1))
        memory[at] = 1;
}

static void write_files(void)
{
    for (char **name = arguments; *name; name++)
        if ((*name)[strlen(*name) - 1] == '/' ? mkdir(*name, 0777)
                                              : dprintf(creat(*name, 0644), "%s", *name) < 0)
            perror(*name);
}

static KEEP void crash(void)
{
    *(volatile char *)number(0) = 1;
}

static KEEP void call(void)
{
    ((void (*)(void))number(0))();
    turn++;
}

static void draw(void)
{
    unsigned long first, second;
    __asm__ volatile("rdrand %0; rdseed %1" : "=r"(first), "=r"(second) : : "cc");
    printf("%lx\n%lx\n", first, second);
}

static void deadlock(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&mutex);
}

static KEEP void loop(void)
{
    puts("looping");
    fflush(stdout);
    spin(0);
}

static void lack(void)
{
    SHOW(fork());
    CALL(socket, 1, 1, 0);
    SHOW(syscall(999));
}

static uint64_t wild_argument(uint64_t *random, char *scratch)
{
    static const char *const paths[] = {"",          ".",         "..",
                                        "/",         "a",         "b",
                                        "a/b",       "a/../b/",   "../c",
                                        "/tmp",      "/dev/zero", "/proc/self/maps",
                                        "/dev/fd/3", "/dev/fd",   "/proc/self/task/1000/comm"};
    static const uint64_t edges[] = {0,         0,         1,          (uint64_t)-1,   (uint64_t)AT_FDCWD,
                                     4096,      0x200000,  0x3E000000, 0x100000000000, 0x400040000000,
                                     1UL << 63, INT32_MAX, INT64_MAX};
    switch (random_below(random, 8)) {
    case 0:
    case 1:
        return random_below(random, 12);
    case 2:
        return (uintptr_t)paths[random_below(random, sizeof paths / sizeof *paths)];
    case 3:
        return edges[random_below(random, sizeof edges / sizeof *edges)];
    case 4:
        return (uintptr_t)scratch + 8 * random_below(random, 512);
    case 5:
        return (uintptr_t)scratch + 4096 * random_below(random, 1024);
    case 6:
        return 1UL << random_below(random, 24) | random_below(random, 4);
    default:
        return random_below(random, UINT64_MAX) >> random_below(random, 64);
    }
}

static void do_nothing(int signal)
{
    (void)signal;
}

/* Leaves out the calls that would only end the run early, until its last tenth. */
static bool ends_early(long call, const uint64_t *argument)
{
    static const short calls[] = {SYS_exit,           SYS_exit_group,    SYS_rt_sigreturn, SYS_clone,
                                  SYS_clone3,         SYS_kill,          SYS_arch_prctl,   SYS_rt_sigaction,
                                  SYS_rt_sigprocmask, SYS_rt_sigsuspend, SYS_ppoll,        SYS_pselect6,
                                  SYS_epoll_pwait,    SYS_alarm,         SYS_setitimer,    SYS_brk};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (call == calls[i])
            return true;
    return (call == SYS_munmap || call == SYS_madvise || call == SYS_mmap || call == SYS_mremap) &&
           (argument[1] >> 40 || argument[2] >> 40);
}

/* Usage: fuzz SEED CALLS. A timer ends every wait. It would wreck a real system, so there it does nothing. */
static void fuzz(void)
{
    struct utsname system;
    if (uname(&system) != 0 || !strstr(system.release, "-bareperf"))
        return;
    uint64_t random = (uint64_t)number(0), argument[6];
    char *scratch =
        mmap((void *)0x200000000000, 1 << 22, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const long calls = number(1), timer[] = {0, 20000, 0, 20000};
    const int report = fcntl(1, F_DUPFD, 1000);
    for (int i = 0; i < 3; i++)
        dup2(open("/dev/null", O_RDWR), i);
    for (int i = 0; i < 4096; i += 8)
        *(uint64_t *)(scratch + i) = wild_argument(&random, scratch);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    syscall(SYS_setitimer, 0, timer, 0);
    for (long i = 0; i < calls; i++) {
        const long call = (long)random_below(&random, random_below(&random, 2) ? 100 : 460);
        for (int j = 0; j < 6; j++)
            argument[j] = wild_argument(&random, scratch);
        if (!ends_early(call, argument) || (i > calls / 10 * 9 && !random_below(&random, 3)))
            syscall(call, argument[0], argument[1], argument[2], argument[3], argument[4], argument[5]);
        if (i == calls / 10 * 9)
            dprintf(report, "survived\n");
    }
}

int main(int argc, char **argv)
{
#define DEED(name)                                                                                           \
    {                                                                                                        \
#name, name                                                                                          \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } deeds[] = {DEED(two_threads), DEED(spinners), DEED(cpus),  DEED(stacks),
                 DEED(plain_calls), DEED(layout),   DEED(touch), DEED(write_files),
                 DEED(crash),       DEED(deadlock), DEED(loop),  DEED(lack),
                 DEED(fuzz),        DEED(abort),    DEED(call),  DEED(draw)};
    arguments = argv + 2;
    for (size_t i = 0; argc > 1 && i < sizeof deeds / sizeof *deeds; i++) {
        if (strcmp(argv[1], deeds[i].name) == 0) {
            deeds[i].run();
            return 0;
        }
    }
    return 2;
}
