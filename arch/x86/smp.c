/* Intel SDM vol. 3A, "MP Initialization Protocol Algorithm". */
#include "arch/x86/smp.h"

#include "arch/x86/io.h"
#include "arch/x86/tsc.h"

#define INIT_DELAY_US      10000U
#define STARTUP_RETRY_US   200U
#define STARTUP_TIMEOUT_US 2000000U
#define LAST_XAPIC_ID      0xFEU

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

/* STI holds interrupts off for one more instruction, so a wake-up cannot slip in before the HLT. */
void smp_halt(void)
{
    uint64_t priority = cr8_read();
    cr8_write(VECTOR_WAKE / 16 - 1);
    __asm__ volatile("sti; hlt; cli" : : : "memory");
    cr8_write(priority);
}

static bool answer_call(struct cpu *cpu)
{
    struct call *call = cpu->call;
    if (!call)
        return false;
    uint32_t caller_id = call->caller_id;
    cpu->call = NULL;
    cr3_write(cpu->page_table); /* an earlier job's mappings may be gone */
    call->task(cpu, call->argument);
    call->done = true;
    apic_send(&cpu->apic, caller_id, IPI_FIXED | VECTOR_WAKE);
    return true;
}

static void park(struct cpu *cpu)
{
    cpu->online = true; /* only now is it off the start-up stack, which the next CPU needs */
    smp_wait(cpu, &(struct call){0});
}

void smp_post(const struct cpu *caller, struct cpu *target, struct call *call)
{
    call->caller_id = caller->apic.id;
    call->done = false;
    __atomic_store_n(&target->call, call, __ATOMIC_RELEASE);
    apic_send(&caller->apic, target->apic.id, IPI_FIXED | VECTOR_WAKE);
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
    while (!call->done)
        if (!answer_call(cpu))
            smp_halt();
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

static bool start_one(const struct apic *apic, uint32_t apic_id, struct smp_start *start, struct cpu *cpu)
{
    uint32_t startup = IPI_STARTUP | (uint32_t)((uintptr_t)start / PAGE_BYTES);
    start->cpu = cpu;
    apic_send(apic, apic_id, startup);
    if (comes_online(cpu, STARTUP_RETRY_US))
        return true;
    apic_send(apic, apic_id, startup);
    if (comes_online(cpu, STARTUP_TIMEOUT_US))
        return true;
    apic_send(apic, apic_id, IPI_INIT); /* or it might start later, on the stack of the next CPU */
    return false;
}

static bool is_other(const struct apic *apic, uint32_t apic_id)
{
    return apic_id != apic->id && (!apic->base || apic_id <= LAST_XAPIC_ID);
}

void smp_start(struct smp *smp, struct cpu *boot_cpu, const struct acpi *acpi, struct paging *paging,
               uintptr_t low_pages)
{
    const struct apic *apic = &boot_cpu->apic;
    smp->cpus[smp->count++] = boot_cpu;
    if (acpi->cpu_count <= 1)
        return;

    if (low_pages) {
        struct smp_start *start = place_start_code(low_pages, boot_cpu);
        for (unsigned i = 0; i < acpi->cpu_count; i++)
            if (is_other(apic, acpi->apic_ids[i]))
                apic_send(apic, acpi->apic_ids[i], IPI_INIT);
        tsc_delay(INIT_DELAY_US);

        for (unsigned i = 0; i < acpi->cpu_count && smp->count < MAX_CPUS; i++) {
            if (!is_other(apic, acpi->apic_ids[i]))
                continue;
            struct cpu *cpu = cpu_create(paging, smp->count, boot_cpu->on_fault);
            if (!cpu)
                break;
            cpu->keeps_apic_mode = boot_cpu->keeps_apic_mode;
            if (start_one(apic, acpi->apic_ids[i], start, cpu))
                smp->cpus[smp->count++] = cpu;
        }
    }
    smp->missing = acpi->cpus_past_limit + acpi->cpu_count - (unsigned)min_u64(smp->count, acpi->cpu_count);
}
