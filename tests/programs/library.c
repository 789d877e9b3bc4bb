/*
 * library NAME: libbareperf.a as its users call it. Run under `stat -e task-clock`, which leaves the PMU
 * free. The marker NOPs bound a window of the emulator's meter.
 */
#include <bareperf.h>
#include <stdio.h>
#include <string.h>

#define SPIN(rounds) __asm__ volatile("mov %0, %%ecx; 1: dec %%ecx; jnz 1b" : : "i"(rounds) : "rcx", "cc")

static char memory[2][BP_SESSION_BYTES + 16 * BP_REGION_BYTES];

static struct bp_session *open_session(int which, const char *events)
{
    struct bp_session *session =
        bp_create(&(struct bp_platform){.tsc_hz = 1000000000}, memory[which], sizeof memory[which]);
    if (bp_add(session, events) != BP_OK)
        puts(bp_error(session));
    return session;
}

static unsigned long value(struct bp_session *session, unsigned event)
{
    struct bp_count count;
    bp_read(session, event, &count);
    return count.value;
}

static void stop_and_start(void)
{
    struct bp_session *session = open_session(0, "instructions");
    bp_start(session);
    for (int i = 0; i < 1000; i++) {
        __asm__ volatile("nopl 0x62700001(%rax)");
        bp_stop(session);
        bp_start(session);
        __asm__ volatile("nopl 0x62700002(%rax)");
    }
    bp_destroy(session);
}

static void exact_windows(void)
{
    struct bp_session *session = open_session(0, "instructions,branches");
    for (int i = 0; i < 10; i++) {
        bp_start(session);
        SPIN(1000);
        bp_stop(session);
        SPIN(777);
    }
    printf("%lu %lu\n", value(session, 0), value(session, 1));
    bp_destroy(session);
}

static void print_region(const char *name, const struct bp_region *region)
{
    struct bp_summary summary;
    struct bp_bucket bucket;
    unsigned long in_buckets = 0;
    bp_region_summary(region, 0, &summary);
    for (unsigned i = 0; bp_region_bucket(region, 0, i, &bucket); i++)
        in_buckets += bucket.count;
    printf("%s %lu %lu %lu %lu %lu %lu %lu\n", name, summary.count, in_buckets, summary.minimum,
           summary.median, summary.p99, summary.maximum, summary.unmatched);
}

static void regions(void)
{
    struct bp_session *session = open_session(0, "instructions");
    struct bp_region *outer = bp_region(session, "outer"), *inner = bp_region(session, "inner");
    struct bp_region *empty = bp_region(session, "empty"), *uneven = bp_region(session, "uneven");
    bp_start(session);
    for (int i = 0; i < 200; i++) {
        bp_region_begin(session, outer);
        SPIN(100);
        bp_region_begin(session, inner);
        SPIN(500);
        bp_region_end(session, inner);
        bp_region_begin(session, empty);
        bp_region_end(session, empty);
        bp_region_end(session, outer);
    }
    for (unsigned long i = 1; i <= 200; i++) {
        unsigned long rounds = 50 * i;
        bp_region_begin(session, uneven);
        __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds));
        bp_region_end(session, uneven);
    }
    bp_region_end(session, uneven);
    bp_destroy(session);
    print_region("outer", outer);
    print_region("inner", inner);
    print_region("empty", empty);
    print_region("uneven", uneven);
    printf("same %d\n", bp_region(session, "inner") == inner);
}

static void misuse(void)
{
    struct bp_session *session = open_session(0, "instructions");
    struct bp_count count;
    printf("%d\n", bp_create(&(struct bp_platform){.tsc_hz = 1}, memory[1], BP_SESSION_BYTES - 1) == NULL);
    printf("%d\n", bp_add(session, "branches,nonsense") == BP_ERR_EVENT && !bp_read(session, 1, &count));
    printf("%d\n", bp_sample(session, "cycles", &(struct bp_sampling){.period = 1000, .ring_bytes = 4096}) ==
                       BP_ERR_NO_PMU);
    printf("%d\n", bp_sample(session, "cpu-clock",
                             &(struct bp_sampling){.period = 1000, .ring_bytes = 1 << 20}) == BP_ERR_MEMORY);
    printf("%d\n", bp_read(session, 0, &count) && !count.time_running_ns && !bp_read(session, 1, &count));
    printf("%d\n", bp_start(session) == BP_OK && bp_add(session, "branches") == BP_ERR_USAGE);
    bp_destroy(session);
    printf("%d\n", bp_start(session) == BP_ERR_USAGE);
}

int main(int argc, char **argv)
{
    const char *name = argv[argc - 1];
    if (strcmp(name, "stop_and_start") == 0)
        stop_and_start();
    else if (strcmp(name, "exact_windows") == 0)
        exact_windows();
    else if (strcmp(name, "regions") == 0)
        regions();
    else
        misuse();
    return 0;
}
