/* Most of this runs in an NMI or a fault, so the file is built with no vector registers. */
#include "app/program/nmi/supervisor.h"

#include "arch/x86/core/hypervisor.h"
#include "arch/x86/ioapic.h"
#include "arch/x86/tsc.h"
#include "arch/x86/uart.h"
#include "lib/base/scale.h"
#include "runtime/console.h"
#include "runtime/machine.h"
#include "sampler/tick.h"

#define RFLAGS_RESERVED 0x2U
#define RETRY_NS        1000000U /* after a deadline that found us outside the program */
#define XEN_POLL_US     50000U

static bool is_ours(uint64_t address)
{
    return address - machine.firmware.image_base < machine.firmware.image_size;
}

/* Resumes as if the program's function had returned, whatever became of its stack. */
static void leave_program(struct supervisor *supervisor, struct return_frame *frame)
{
    supervisor->trampoline.result = (uintptr_t)&supervisor->trampoline;
    *frame = (struct return_frame){(uintptr_t)trampoline_return, SELECTOR_CODE, RFLAGS_RESERVED,
                                   (uintptr_t)&supervisor->trampoline.result, SELECTOR_DATA};
}

static void on_fault(void *context, struct trap_frame *frame, uint64_t address)
{
    struct supervisor *supervisor = context;
    if (!supervisor->in_program || supervisor->stop == STOP_FAULT)
        fault_panic(NULL, frame, address);
    bp_stop(supervisor->trampoline.session);
    supervisor->stop = STOP_FAULT;
    supervisor->fault = (struct fault){*frame, address};
    leave_program(supervisor, &frame->at);
}

struct nmi {
    struct supervisor *supervisor;
    struct return_frame *frame;
    uint64_t rbp;
    enum bp_nmi verdict;
    bool was_counting;
};

static void arm_timer(struct supervisor *supervisor)
{
    uint64_t delay = !supervisor->ticks ? UINT64_MAX
                     : supervisor->next ? tick_next_shared(supervisor->trampoline.session)
                                        : tick_next(supervisor->trampoline.session);
    if (supervisor->deadline) {
        bool passed = tsc_passed(supervisor->deadline);
        delay = min_u64(delay, passed ? RETRY_NS
                                      : scale(supervisor->deadline - tsc_read(), NS_PER_SECOND, tsc_hz()));
    }
    timer_arm(&supervisor->timer, delay);
}

static void send_nmi(const struct supervisor *caller, struct supervisor *other)
{
    other->nmi_sent = true;
    apic_send(&caller->cpu->apic, other->cpu->apic.id, IPI_NMI);
}

void supervisor_stop_all(struct supervisor *supervisor, enum stop_reason reason)
{
    for (struct supervisor *each = supervisor->leader; each; each = each->next) {
        if (each->stop == STOP_NONE)
            each->stop = reason;
        if (each != supervisor && supervisor->leader->leads_others)
            send_nmi(supervisor, each);
    }
}

/* Inside our own code it is enough that the word is left: the trampoline is crossed within a few
 * instructions. */
static void obey_stop(struct supervisor *supervisor, struct return_frame *frame)
{
    if (supervisor->stop != STOP_NONE && supervisor->in_program && !is_ours(frame->rip)) {
        supervisor->fault.frame.at.rip = frame->rip;
        leave_program(supervisor, frame);
    }
}

static void on_timer(struct supervisor *leader)
{
    leader->tick_due = leader->ticks;
    for (struct supervisor *other = leader->next; leader->ticks && leader->leads_others && other;
         other = other->next) {
        other->tick_due = true;
        send_nmi(leader, other);
    }
    if (leader->deadline && tsc_passed(leader->deadline))
        supervisor_stop_all(leader, STOP_TIMED_OUT);
}

/* Under Xen a look at the UART is a round trip to dom0, which can outlast a tick. A later tick will do. */
static bool spares_uart(struct supervisor *supervisor)
{
    if (!supervisor->under_xen || !supervisor->ticks)
        return false;
    if (!tsc_passed(supervisor->next_poll))
        return true;
    supervisor->next_poll = tsc_after(XEN_POLL_US);
    return false;
}

/* NMIs merge, so every source is asked every time. */
static void serve_all(struct bp_session *session, void *argument)
{
    struct nmi *nmi = argument;
    struct supervisor *supervisor = nmi->supervisor;
    const struct return_frame at = *nmi->frame;

    if (supervisor->leader->timer.device)
        nmi->verdict = bp_nmi(session, at.rip, at.rsp, nmi->rbp);
    bool expired = timer_expired(&supervisor->timer);
    bool claimed = __atomic_exchange_n(&supervisor->nmi_sent, false, __ATOMIC_ACQ_REL) | expired |
                   (nmi->verdict != BP_NMI_FOREIGN) | supervisor->echo_due;
    /* Xen repeats a timer's NMI until the timer is armed again, so one more is on its way. */
    supervisor->echo_due = expired && supervisor->under_xen;

    if (expired)
        on_timer(supervisor);
    if (__atomic_exchange_n(&supervisor->tick_due, false, __ATOMIC_ACQ_REL) && nmi->was_counting)
        tick_now(session, at.rip, at.rsp, nmi->rbp);
    bool polls = supervisor->listening && !(claimed && spares_uart(supervisor));
    /* A probe means that the host which sent this job is gone. */
    for (uint8_t byte; polls && uart_read(&byte); claimed = true)
        if (byte == LINK_INTERRUPT || (byte == LINK_PROBE && console_is_linked()))
            supervisor_stop_all(supervisor, STOP_INTERRUPTED);
    /* Last, so that the program has the whole delay however slow the devices are. */
    if (expired)
        arm_timer(supervisor);
    obey_stop(supervisor, nmi->frame);
    supervisor->foreign_nmis += !claimed;
}

static void on_nmi(void *context, struct return_frame *frame, uint64_t rbp, unsigned verdict)
{
    struct supervisor *supervisor = context;
    struct bp_session *session = supervisor->trampoline.session;
    session_pause(session,
                  &(struct nmi){supervisor, frame, rbp, verdict, counters_running(&session->counters)},
                  serve_all);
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
    supervisor->under_xen = hypervisor_is_xen();
    supervisor->next_poll = tsc_read();
    for (struct supervisor *each = supervisor; each; each = each->next) {
        each->cpu->context = each;
        each->cpu->on_fault = on_fault;
        each->cpu->on_nmi = on_nmi;
        /* Only when overflows are the one regular source may their handler have the last word. */
        cpu_set_direct_nmi(each->cpu, supervisor->timer.device ? NULL : each->trampoline.session);
    }
    supervisor_listen(supervisor, ioapic_route_nmi(&machine.acpi, uart_isa_irq(), cpu->apic.id));
    if (supervisor->timer.device)
        arm_timer(supervisor);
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
