/* Intel SDM vol. 3A, "MP Initialization Protocol Algorithm". */
#include "arch/x86/smp.h"

#include "arch/x86/core/access.h"
#include "arch/x86/io.h"
#include "arch/x86/tsc.h"
#include "include/bareperf.h"

#define INIT_DELAY_US      10U
#define STARTUP_RETRY_US   10000U /* what the oldest processors need after INIT */
#define STARTUP_TIMEOUT_US 2000000U
#define IPI_FLIGHT_US      10U

struct smp_start {
    uint64_t jump;
    uint16_t unused, gdt_limit;
    uint32_t gdt_base;
    uint32_t long_mode, selector;
    uint32_t cr3, cr4;
    struct cpu *cpu;
    void (*entry)(struct cpu *cpu);
    uint64_t gdt[2];
};
_Static_assert(offsetof(struct smp_start, unused) == SMP_START_GDT_POINTER &&
                   offsetof(struct smp_start, long_mode) == SMP_START_FAR_JUMP &&
                   offsetof(struct smp_start, cr3) == SMP_START_CR3 &&
                   offsetof(struct smp_start, cr4) == SMP_START_CR4 &&
                   offsetof(struct smp_start, cpu) == SMP_START_CPU &&
                   offsetof(struct smp_start, entry) == SMP_START_ENTRY &&
                   sizeof(struct smp_start) == SMP_START_BYTES,
               "smp_start.S disagrees");

extern const char smp_start_code[], smp_start_long_mode[], smp_start_end[];

static uint32_t idle_hint = NO_MWAIT;

/* STI holds interrupts off for one more instruction, so a wake-up cannot slip in before the HLT. */
void smp_halt(void)
{
    uint64_t priority = cr8_read();
    cr8_write(VECTOR_WAKE / 16 - 1);
    __asm__ volatile("sti; hlt; cli" : : : "memory");
    cr8_write(priority);
}

/* Nobody writes the line that it monitors, so it ends as smp_halt() does. */
static void sleep_deeply(uint32_t hint)
{
    const uint64_t priority = cr8_read();
    cr8_write(VECTOR_WAKE / 16 - 1);
    __asm__ volatile("monitor" : : "a"(&priority), "c"(0), "d"(0));
    __asm__ volatile("sti; mwait; cli" : : "a"(hint), "c"(0) : "memory");
    cr8_write(priority);
}

__attribute__((noinline)) uint32_t smp_idle_deeply(bool wanted)
{
    return idle_hint = wanted ? mwait_deepest_hint(cpuid_read) : NO_MWAIT;
}

static void begin_waking(struct cpu *target)
{
    __atomic_add_fetch(&target->wakers, 1, __ATOMIC_SEQ_CST);
}

static void wake(const struct cpu *caller, struct cpu *target)
{
    apic_send(&caller->apic, target->apic.id, IPI_FIXED | VECTOR_WAKE);
    __atomic_sub_fetch(&target->wakers, 1, __ATOMIC_SEQ_CST);
}

void smp_take_late_wake(const struct cpu *cpu)
{
    while (__atomic_load_n(&cpu->wakers, __ATOMIC_SEQ_CST))
        spin_pause();
    tsc_delay(IPI_FLIGHT_US);
    if (apic_wake_is_pending(&cpu->apic))
        smp_halt();
}

static bool answer_call(struct cpu *cpu)
{
    struct call *call = cpu->call;
    if (!call)
        return false;
    struct cpu *caller = call->caller;
    cpu->call = NULL;
    cr3_write(cpu->page_table); /* an earlier job's mappings may be gone */
    call->task(cpu, call->argument);
    begin_waking(caller);
    call->done = true;
    wake(cpu, caller);
    return true;
}

static void park(struct cpu *cpu)
{
    cpu->online = true; /* only now is it off the start-up stack, which the next CPU needs */
    smp_wait(cpu, &(struct call){0});
}

void smp_post(struct cpu *caller, struct cpu *target, struct call *call)
{
    call->caller = caller;
    call->done = false;
    begin_waking(target);
    __atomic_store_n(&target->call, call, __ATOMIC_RELEASE);
    wake(caller, target);
}

void smp_run(struct cpu *caller, struct cpu *target, void (*task)(struct cpu *cpu, void *argument),
             void *argument)
{
    if (target == caller) {
        task(caller, argument);
        return;
    }
    struct call call = {.task = task, .argument = argument};
    smp_post(caller, target, &call);
    smp_wait(caller, &call);
}

/* The boot CPU waits here for as long as a job runs elsewhere, and that job may have work for it. */
void smp_wait(struct cpu *cpu, const struct call *call)
{
    while (!call->done) {
        if (answer_call(cpu))
            continue;
        cpu->is_idle = true;
        idle_hint == NO_MWAIT ? smp_halt() : sleep_deeply(idle_hint);
        cpu->is_idle = false;
    }
}

static struct cpu *relayed_to;

/* Context: NMI. */
static enum bp_nmi relay_nmi(struct direct_nmi *self, uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
    (void)self, (void)ip, (void)sp, (void)fp;
    apic_send(&relayed_to->relay->apic, relayed_to->apic.id, IPI_NMI);
    return BP_NMI_SERVED;
}

void smp_relay_nmis(struct cpu *boot_cpu, struct cpu *target)
{
    static struct direct_nmi relay = {relay_nmi};
    cpu_set_direct_nmi(boot_cpu, NULL);
    if (relayed_to)
        relayed_to->relay = NULL;
    relayed_to = target;
    if (!target)
        return;
    target->relay = boot_cpu;
    cpu_set_direct_nmi(boot_cpu, &relay);
}

static void arrive(struct cpu *cpu)
{
    cpu_enter(cpu, park);
}

static struct smp_start *place_start_code(uintptr_t pages, const struct cpu *boot_cpu)
{
    struct smp_start *start =
        __builtin_memcpy((void *)pages, smp_start_code, (size_t)(smp_start_end - smp_start_code));
    __builtin_memcpy((void *)(pages + PAGE_BYTES), (const void *)boot_cpu->page_table, PAGE_BYTES);
    start->gdt[SELECTOR_CODE / 8] = boot_cpu->gdt[SELECTOR_CODE / 8];
    start->gdt_limit = sizeof start->gdt - 1;
    start->gdt_base = (uint32_t)(uintptr_t)start->gdt;
    start->long_mode = (uint32_t)(pages + (size_t)(smp_start_long_mode - smp_start_code));
    start->selector = SELECTOR_CODE;
    start->cr3 = (uint32_t)(pages + PAGE_BYTES);
    start->cr4 = (uint32_t)(CR4_PAE | (cr4_read() & CR4_LA57));
    start->entry = arrive;
    return start;
}

static bool comes_online(const struct cpu *cpu, uint64_t microseconds)
{
    for (uint64_t deadline = tsc_after(microseconds); !cpu->online && !tsc_passed(deadline);)
        spin_pause();
    return cpu->online;
}

bool smp_can_reach(const struct cpu *caller, uint32_t apic_id)
{
    return !caller->apic.base || apic_id <= LAST_XAPIC_ID;
}

/* A processor that waits for its start-up IPI keeps every SMI waiting, so we send that as soon as we can. */
bool smp_start(const struct cpu *boot_cpu, struct cpu *cpu, uintptr_t low_pages)
{
    const struct apic *apic = &boot_cpu->apic;
    const uint32_t id = cpu->apic.id, startup = IPI_STARTUP | (uint32_t)(low_pages / PAGE_BYTES);
    place_start_code(low_pages, boot_cpu)->cpu = cpu;
    cpu->online = cpu->is_idle = false;
    apic_send(apic, id, IPI_INIT);
    tsc_delay(INIT_DELAY_US);
    apic_send(apic, id, startup);
    if (comes_online(cpu, STARTUP_RETRY_US))
        return true;
    apic_send(apic, id, startup);
    if (comes_online(cpu, STARTUP_TIMEOUT_US))
        return true;
    apic_send(apic, id, IPI_INIT); /* or it might start later, on the stack of the next CPU */
    return cpu->online = false;
}
