#include "app/program/supervisor.h"

#include "app/program/nmi/interrupts.h"
#include "arch/x86/core/access.h"
#include "arch/x86/ioapic.h"
#include "arch/x86/uart.h"
#include "runtime/console.h"
#include "runtime/machine.h"

/* The program never resumes after a fault, so its vector registers need no care. */
static void on_fault(void *context, struct trap_frame *frame, uint64_t address)
{
    struct supervisor *supervisor = context;
    if (!supervisor->in_program || supervisor->stop == STOP_FAULT)
        fault_panic(NULL, frame, address);
    bp_stop(supervisor->trampoline.session);
    supervisor->stop = STOP_FAULT;
    supervisor->fault = (struct fault){*frame, address};
    supervisor_leave_program(supervisor, &frame->at);
}

static void take_interrupts(struct supervisor *supervisor, bool has_timer)
{
    struct bp_session *session = supervisor->trampoline.session;
    struct cpu *cpu = supervisor->cpu;

    supervisor->dispatcher = nmi_dispatcher(supervisor_serve_nmi, supervisor);
    supervisor->dispatcher.session = session;
    supervisor->dispatcher.timer = &supervisor->timer;
    cpu->context = supervisor;
    cpu->on_fault = on_fault;
    __atomic_store_n(&cpu->on_nmi, supervisor_on_nmi,
                     __ATOMIC_RELEASE); /* pairs with the NMI that reads it */
    /* When the direct handler serves an overflow, no other source is asked. That would lose a timer's NMI. */
    cpu_set_direct_nmi(cpu, has_timer ? NULL : session_direct_nmi(session));
}

void supervisor_listen(struct supervisor *supervisor, bool listening)
{
    supervisor->listening = listening;
    uart_interrupt_on_input(listening);
}

enum status supervisor_begin(struct supervisor *supervisor)
{
    struct cpu *cpu = supervisor->cpu;
    if ((supervisor->ticks || supervisor->deadline) && !timer_open(&supervisor->timer, &machine.acpi, cpu))
        return fail(STATUS_FAILED, "%s a timer, and neither the HPET nor the PIT delivers an NMI here",
                    supervisor->ticks ? "cpu-clock, and events that take turns without --passes, need"
                                      : "--timeout needs");

    supervisor->leader = supervisor;
    supervisor->host_is_linked = console_is_linked();
    supervisor->next_poll = tsc_read();
    for (struct supervisor *each = supervisor; each; each = each->next)
        take_interrupts(each, supervisor->timer.device);
    supervisor_listen(supervisor, ioapic_route_nmi(&machine.acpi, uart_isa_irq(), cpu->apic.id));
    if (supervisor->timer.device)
        supervisor_arm_timer(supervisor);
    return STATUS_OK;
}

void supervisor_end(struct supervisor *supervisor)
{
    supervisor_listen(supervisor, false);
    ioapic_mask(&machine.acpi, uart_isa_irq());
    timer_close(&supervisor->timer);
    for (; supervisor; supervisor = supervisor->next) {
        supervisor->cpu->on_nmi = NULL;
        supervisor->cpu->on_fault = fault_panic;
        cpu_set_direct_nmi(supervisor->cpu, NULL);
    }
}

void supervisor_aim(struct supervisor *supervisor, uintptr_t function, uint64_t *frame)
{
    frame[-1] = function;
    frame[0] = (uintptr_t)trampoline_return;
    frame[1] = (uintptr_t)&supervisor->trampoline;
    supervisor->trampoline.program_rsp = (uintptr_t)&frame[-1];
    supervisor->trampoline.saved[0] = 0; /* RBP: the end of the chain of frames */
}

bool supervisor_resume(struct supervisor *supervisor)
{
    if (supervisor->stop != STOP_NONE)
        return false;
    supervisor->in_program = true;
    trampoline_enter(&supervisor->trampoline);
    supervisor->in_program = false;
    return supervisor->stop == STOP_NONE;
}
