#include "dxe/other_cpus.h"

#include <stdlib.h>

#include "arch/x86/io.h"
#include "dxe/nmi/others.h"

void other_cpus_prepare(void)
{
    if (!others.samples) {
        idt_hook_prepare_others(others_on_nmi);
        others.samples = calloc(MAX_OTHER_SAMPLES, sizeof *others.samples);
    }
}

void other_cpus_run(const struct other_work *work, unsigned number)
{
    struct apic apic;
    if (number >= MAX_CPUS || !others.samples) {
        other_work_run(work);
        return;
    }
    apic_find(&apic);
    struct other_cpu *cpu = &others.cpus[number];
    cpu->apic_id = apic.id;
    cpu->stack_top = (uintptr_t)__builtin_frame_address(0);
    cpu->deadline = work->deadline;
    for (unsigned limit; (limit = others.cpu_limit) <= number;)
        __sync_bool_compare_and_swap(&others.cpu_limit, limit, number + 1);

    const struct table_pointer firmware_idt = idt_hook_enter_other();
    __atomic_store_n(&cpu->state, OTHER_AT_WORK, __ATOMIC_RELEASE);
    __atomic_fetch_add(&others.at_work, 1, __ATOMIC_RELAXED);
    other_work_run(work);
    __atomic_fetch_sub(&others.at_work, 1, __ATOMIC_RELAXED);
    while (!__sync_bool_compare_and_swap(&cpu->state, OTHER_AT_WORK, OTHER_AWAY))
        spin_pause();
    idt_hook_leave_other(firmware_idt);
}
