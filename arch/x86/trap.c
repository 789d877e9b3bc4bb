#include "arch/x86/trap.h"

#include "arch/x86/cpu.h"
#include "arch/x86/io.h"
#include "arch/x86/machine_check.h"
#include "include/bareperf.h"
#include "lib/base/bits.h"

_Static_assert(NMI_SAVED_BYTES + sizeof(struct return_frame) == NMI_ANCHOR_OFFSET, "nmi_stub disagrees");
_Static_assert(offsetof(struct stack_anchor, direct) == 0, "nmi_stub disagrees");
_Static_assert(offsetof(struct direct_nmi, handle) == 0, "nmi_stub disagrees");
_Static_assert(offsetof(struct return_frame, rsp) == 24, "nmi_stub disagrees");
_Static_assert(BP_NMI_SERVED == 1, "nmi_stub disagrees");

static struct cpu *cpu_of(const struct return_frame *frame)
{
    return ((const struct stack_anchor *)(frame + 1))->cpu;
}

void trap_shared_nmi(const struct return_frame *frame)
{
    cpu_of(frame)->shared_nmis++;
}

void trap_repeat_nmi(const struct return_frame *frame)
{
    apic_send_nmi_to_self(&cpu_of(frame)->apic);
}

void trap_dispatch(struct trap_frame *frame)
{
    struct cpu *cpu = cpu_of(&frame->at);
    if (frame->vector == VECTOR_GENERAL_PROTECTION && bp_fixup(&frame->at.rip))
        return;
    if (frame->vector == VECTOR_MACHINE_CHECK) {
        machine_check_note(cpu->index);
        /* The job's CPU has the output, and reports it. */
        if (cpu->is_idle)
            return;
    }
    if (frame->vector == VECTOR_WAKE)
        cpu->apic.write(cpu->apic.base, APIC_EOI, 0);
    else if (frame->vector != VECTOR_SPURIOUS)
        cpu->on_fault(cpu->context, frame, cr2_read());
}

const char *trap_name(uint64_t vector)
{
    static const char *const names[] = {
        [0] = "#DE divide error",
        [1] = "#DB debug exception",
        [3] = "#BP breakpoint",
        [4] = "#OF overflow",
        [5] = "#BR bound range exceeded",
        [6] = "#UD invalid opcode",
        [7] = "#NM device not available",
        [8] = "#DF double fault",
        [10] = "#TS invalid TSS",
        [11] = "#NP segment not present",
        [12] = "#SS stack-segment fault",
        [13] = "#GP general protection fault",
        [14] = "#PF page fault",
        [16] = "#MF x87 floating-point error",
        [17] = "#AC alignment check",
        [18] = "#MC machine check",
        [19] = "#XM SIMD floating-point exception",
        [20] = "#VE virtualization exception",
        [21] = "#CP control protection exception",
    };
    return vector < LENGTH(names) && names[vector] ? names[vector] : "unexpected interrupt";
}
