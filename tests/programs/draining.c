/*
 * A kernel for the board of examples/kernel, which drains its buffer while NMIs fill it. Its NMI handler
 * keeps its own list of where the samples landed, and the sink checks each drained sample against that.
 */
#include "examples/kernel/board.h"
#include "sampler/session.h"

#define NOINLINE     __attribute__((noinline))
#define PERIOD       4000U
#define BUFFER_BYTES 70000U /* about the least with stacks, so that it often has to make room */
#define MAX_NMIS     (1U << 16)

static struct bp_session *session;
static char memory[BP_SESSION_BYTES + 2 * BUFFER_BYTES];

static volatile bool in_drain;
static volatile uint64_t nmis, nmis_in_drain;
static volatile struct {
    uint64_t after_tsc, ip, stack_top;
} landed[MAX_NMIS];

static uint64_t matched, drained, wrong, weight, slowness;

void on_protection_fault(struct frame *frame)
{
    if (!bp_fixup(&frame->rip))
        board_exit(false);
}

void on_nmi(struct frame *frame, uintptr_t rbp)
{
    if (nmis == MAX_NMIS || bp_nmi(session, frame->rip, frame->rsp, rbp) != BP_NMI_SERVED)
        board_exit(false);
    landed[nmis].after_tsc = __builtin_ia32_rdtsc();
    landed[nmis].ip = frame->rip;
    landed[nmis].stack_top = *(const uint64_t *)frame->rsp;
    nmis++;
    nmis_in_drain += in_drain;
}

void on_timer(struct frame *frame, uintptr_t rbp)
{
    (void)frame, (void)rbp;
    board_exit(false);
}

static NOINLINE void spin(uint64_t rounds)
{
    __asm__ volatile("1: sub $1, %0; jnc 1b" : "+r"(rounds));
}

/* A sample that is torn, repeated or out of order does not match the NMI of its time. */
static void check_sample(void *context, const struct sample *sample)
{
    (void)context;
    in_drain = false;
    while (matched < nmis && landed[matched].after_tsc < sample->tsc)
        matched++;
    wrong += matched == nmis || sample->ip != landed[matched].ip || sample->stack_words < STACK_TOP_WORDS ||
             sample->stack[0] != landed[matched].stack_top;
    matched++;
    drained++;
    weight += sample->weight;
    spin(slowness);
    in_drain = true;
}

static void drain(void)
{
    in_drain = true;
    session_drain(session, check_sample, NULL);
    in_drain = false;
}

static void show(const char *prefix, const char *label, uint64_t value)
{
    print(prefix);
    print(label);
    print_number(value);
    print("\n");
}

/* Drains again and again, with a sink that spins for `rounds_a_sample`. The figures are totals since the
 * start. */
static void run(const char *name, uint64_t until_nmis, uint64_t rounds_a_sample)
{
    struct bp_count count;
    slowness = rounds_a_sample;
    bp_start(session);
    while (nmis < until_nmis)
        drain();
    bp_stop(session);
    drain();
    bp_read(session, 0, &count);

    show(name, "_samples ", count.samples);
    show(name, "_drained ", drained);
    show(name, "_count ", count.value);
    show(name, "_weight ", weight);
}

void kernel_main(void)
{
    board_init();
    struct bp_platform platform = {
        .tsc_hz = board_tsc_hz(), .apic_read = apic_read, .apic_write = apic_write};
    struct bp_sampling sampling = {.period = PERIOD, .stacks = true, .ring_bytes = BUFFER_BYTES};
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);

    session = bp_create(&platform, memory, sizeof memory);
    bp_set_stack(session, here - 8192, here + 16);
    if (bp_sample(session, "instructions", &sampling) != BP_OK) {
        print(bp_error(session));
        board_exit(false);
    }
    run("fast", 20000, 0);
    run("slow", 25000, 2 * (uint64_t)PERIOD);
    show("", "wrong ", wrong);
    show("", "nmis_in_drain ", nmis_in_drain);
    bp_destroy(session);
    board_exit(true);
}
