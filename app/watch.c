/* Context: NMI or fault, but for the last three functions. This file is built with no vector registers. */
#include "app/watch.h"

#include "app/machine.h"
#include "arch/x86/ioapic.h"
#include "arch/x86/tsc.h"
#include "arch/x86/uart.h"
#include "lib/scale.h"
#include "sampler/tick.h"

#define RFLAGS_RESERVED 0x2U
#define RETRY_NS        1000000U /* after a deadline that found us outside the program */

static bool is_ours(uint64_t address)
{
    return address - machine.firmware.image_base < machine.firmware.image_size;
}

/* Resumes as if the program's function had returned, whatever became of its stack. */
static void leave_program(struct watch *watch, struct return_frame *frame)
{
    watch->gate.result = (uintptr_t)&watch->gate;
    *frame = (struct return_frame){(uintptr_t)gate_return, SELECTOR_CODE, RFLAGS_RESERVED,
                                   (uintptr_t)&watch->gate.result, SELECTOR_DATA};
}

static void on_fault(void *context, struct trap_frame *frame, uint64_t address)
{
    struct watch *watch = context;
    if (!watch->in_program || watch->stop == STOP_FAULT)
        fault_panic(NULL, frame, address);
    bp_stop(watch->gate.session);
    watch->stop = STOP_FAULT;
    watch->fault = (struct fault){*frame, address};
    leave_program(watch, &frame->at);
}

struct nmi {
    struct watch *watch;
    struct return_frame *frame;
    uint64_t rbp;
    enum bp_nmi verdict;
    bool was_counting;
};

static void arm_timer(struct watch *watch)
{
    uint64_t delay = watch->ticks ? tick_next(watch->gate.session) : UINT64_MAX;
    if (watch->deadline) {
        bool passed = tsc_passed(watch->deadline);
        delay =
            min_u64(delay, passed ? RETRY_NS : scale(watch->deadline - tsc_read(), NS_PER_SECOND, tsc_hz()));
    }
    timer_arm(&watch->timer, delay);
}

/* Inside our own code it is enough to leave word: the gate is crossed within a few instructions. */
static void ask_to_stop(const struct nmi *nmi, enum stop_reason reason)
{
    struct watch *watch = nmi->watch;
    if (watch->stop == STOP_NONE)
        watch->stop = reason;
    if (watch->in_program && !is_ours(nmi->frame->rip)) {
        watch->fault.frame.at.rip = nmi->frame->rip;
        leave_program(watch, nmi->frame);
    }
}

/* NMIs merge, so every source is asked every time. */
static void serve_all(struct bp_session *session, void *argument)
{
    struct nmi *nmi = argument;
    struct watch *watch = nmi->watch;
    const struct return_frame at = *nmi->frame;

    if (watch->timer.device)
        nmi->verdict = bp_nmi(session, at.rip, at.rsp, nmi->rbp);
    bool claimed = nmi->verdict != BP_NMI_FOREIGN;
    if (timer_expired(&watch->timer)) {
        claimed = true;
        if (watch->ticks && nmi->was_counting)
            tick_now(session, at.rip, at.rsp, nmi->rbp);
        if (watch->deadline && tsc_passed(watch->deadline))
            ask_to_stop(nmi, STOP_TIMED_OUT);
        arm_timer(watch);
    }
    for (uint8_t byte; watch->listening && uart_read(&byte); claimed = true)
        if (byte == LINK_INTERRUPT)
            ask_to_stop(nmi, STOP_INTERRUPTED);
    watch->foreign_nmis += !claimed;
}

static void on_nmi(void *context, struct return_frame *frame, uint64_t rbp, unsigned verdict)
{
    struct watch *watch = context;
    struct bp_session *session = watch->gate.session;
    session_pause(session, &(struct nmi){watch, frame, rbp, verdict, counters_running(&session->counters)},
                  serve_all);
}

void watch_listen(struct watch *watch, bool listening)
{
    watch->listening = listening;
    uart_interrupt_on_input(listening);
}

enum status watch_begin(struct watch *watch)
{
    struct cpu *cpu = watch->cpu;
    if ((watch->ticks || watch->deadline) && !timer_open(&watch->timer, &machine.acpi, cpu))
        return fail(STATUS_FAILED,
                    "this needs a timer, and neither the HPET nor the PIT delivers an NMI here");

    cpu->context = watch;
    cpu->on_fault = on_fault;
    cpu->on_nmi = on_nmi;
    /* Only when overflows are the one regular source may their handler have the last word. */
    cpu_set_direct_nmi(cpu, watch->timer.device ? NULL : watch->gate.session);
    watch_listen(watch, ioapic_route_nmi(&machine.acpi, UART_ISA_IRQ, cpu->apic.id));
    if (watch->timer.device)
        arm_timer(watch);
    return STATUS_OK;
}

void watch_end(struct watch *watch)
{
    struct cpu *cpu = watch->cpu;
    watch_listen(watch, false);
    ioapic_mask(&machine.acpi, UART_ISA_IRQ);
    timer_close(&watch->timer);
    cpu->on_nmi = NULL;
    cpu->on_fault = fault_panic;
    cpu_set_direct_nmi(cpu, NULL);
}
