#include "dxe/nmi/others.h"

#include "arch/x86/io.h"
#include "lib/base/bits.h"

#define APIC_ICR_HIGH 0x310U
#define MAX_HALVINGS  12U

struct others others;

/* The rate halves whenever half of the remaining room is used. */
static unsigned ticks_a_sample(void)
{
    unsigned halvings = 0;
    while (halvings < MAX_HALVINGS &&
           others.count > MAX_OTHER_SAMPLES - (MAX_OTHER_SAMPLES >> (halvings + 1)))
        halvings++;
    return 1U << halvings;
}

void others_signal(const struct apic *apic, uint64_t tsc, uint64_t last_tsc)
{
    for (struct other_cpu *cpu = others.cpus; cpu < others.cpus + others.cpu_limit; cpu++)
        if (cpu->state != OTHER_AWAY)
            __atomic_fetch_add(&cpu->ticks, tsc - last_tsc, __ATOMIC_RELAXED);
    if (++others.skipped < ticks_a_sample())
        return;
    others.tsc = tsc;
    others.skipped = 0;

    /* The firmware may be between the two writes of an IPI of its own. */
    const uint32_t destination = apic->base ? apic->read(apic->base, APIC_ICR_HIGH) : 0;
    for (struct other_cpu *cpu = others.cpus; cpu < others.cpus + others.cpu_limit; cpu++)
        if (tsc < cpu->deadline && __sync_bool_compare_and_swap(&cpu->state, OTHER_AT_WORK, OTHER_SIGNALLED))
            apic_send(apic, cpu->apic_id, IPI_NMI);
    if (apic->base)
        apic->write(apic->base, APIC_ICR_HIGH, destination);
}

/* The one whose stack this is. */
static struct other_cpu *cpu_at(uintptr_t sp)
{
    struct other_cpu *nearest = others.cpus;
    for (struct other_cpu *cpu = others.cpus; cpu < others.cpus + others.cpu_limit; cpu++)
        nearest = cpu->stack_top - sp < nearest->stack_top - sp ? cpu : nearest;
    return nearest;
}

bool others_on_nmi(struct nmi_frame *frame)
{
    const uintptr_t sp = frame->at.rsp;
    struct other_cpu *cpu = cpu_at(sp);
    if (__atomic_load_n(&cpu->state, __ATOMIC_ACQUIRE) != OTHER_SIGNALLED)
        return false;
    const size_t index = __atomic_fetch_add(&others.count, 1, __ATOMIC_RELAXED);
    if (index < MAX_OTHER_SAMPLES) {
        struct other_sample *sample = &others.samples[index];
        copy_words(sample->state.general, frame->general, sizeof sample->state / sizeof(uint64_t));
        sample->state.general[REGISTER_SP] = sp;
        sample->tsc = others.tsc;
        sample->ticks = __atomic_exchange_n(&cpu->ticks, 0, __ATOMIC_RELAXED);
        sample->stack_top = cpu->stack_top;
        sample->words = (uint16_t)min_u64((cpu->stack_top - sp) / sizeof(uint64_t), OTHER_STACK_WORDS);
        copy_words(sample->stack, (const uint64_t *)sp, sample->words);
        __atomic_store_n(&sample->cpu, (uint16_t)(cpu - others.cpus + 1), __ATOMIC_RELEASE);
    }
    __atomic_store_n(&cpu->state, OTHER_AT_WORK, __ATOMIC_RELEASE);
    return true;
}
