#include "app/run.h"

#include <signal.h>
#include <string.h>

#include "app/console.h"
#include "app/machine.h"
#include "app/watch.h"
#include "arch/x86/tsc.h"
#include "sampler/session.h"

#define OWN_HEAP_BYTES BIT64(20) /* left for us while the program has the rest */
#define MAX_LACKS      8U

struct execution {
    struct watch watch;
    struct program *program;
    bool ended; /* by exit or a signal */
    int exit_status, signal;
    uint32_t lacks[MAX_LACKS]; /* checksums of the sentences said */
    unsigned lack_count;
};

static void say_lack_once(struct execution *execution, const char *sentence)
{
    uint32_t checksum = capture_crc((const uint8_t *)sentence, strlen(sentence));
    for (unsigned i = 0; i < execution->lack_count; i++)
        if (execution->lacks[i] == checksum)
            return;
    if (execution->lack_count < MAX_LACKS) {
        execution->lacks[execution->lack_count++] = checksum;
        remark("%s", sentence);
    }
}

/* A bad pointer must be found here, where it is still the program's fault, and not inside our own output. */
static bool reaches(const struct execution *execution, const char *bytes, size_t size)
{
    const struct stack *stack = &execution->program->stack;
    uintptr_t start = (uintptr_t)bytes;
    if (start >= stack->low)
        return start <= stack->high && size <= stack->high - start;
    return !size || (start >= NULL_GUARD_BYTES && start < machine.paging.identity_end &&
                     size <= machine.paging.identity_end - start);
}

static void read_input(struct execution *execution, struct request *request)
{
    struct watch *watch = &execution->watch;
    bool listening = watch->listening;
    watch_listen(watch, false);
    long size = console_program_read(request->bytes, request->size);
    watch_listen(watch, listening);
    request->size = size < 0 ? 0 : (size_t)size;
    if (size < 0)
        watch->stop = STOP_INTERRUPTED;
}

static void serve(struct execution *execution, struct request *request)
{
    if (!reaches(execution, request->bytes, request->size))
        *request = (struct request){.service = SERVICE_ABORT, .status = SIGSEGV};

    switch (request->service) {
    case SERVICE_WRITE:
        console_program_write((unsigned)request->stream, request->bytes, request->size);
        break;
    case SERVICE_READ:
        read_input(execution, request);
        break;
    case SERVICE_LACK:
        say_lack_once(execution, request->bytes);
        break;
    case SERVICE_EXIT:
        execution->ended = true;
        execution->exit_status = request->status & 0xFF;
        break;
    case SERVICE_ABORT:
        execution->ended = true;
        execution->signal = request->status;
        break;
    }
}

static bool goes_on(const struct execution *execution)
{
    return !execution->ended && execution->watch.stop == STOP_NONE;
}

/* Lays out the top of the stack as a call from gate_return would. */
static uint64_t *call_frame(struct execution *execution)
{
    uint64_t *frame = (uint64_t *)execution->program->frames_end;
    frame[0] = (uintptr_t)gate_return;
    frame[1] = (uintptr_t)&execution->watch.gate;
    return frame;
}

static void visit_nothing(void *context)
{
    struct execution *execution = context;
    execution->watch.gate.program_rsp = (uintptr_t)call_frame(execution);
    gate_enter(&execution->watch.gate);
}

/* Calls one of the program's functions, and serves it until it returns or the run is over. */
static void call(struct execution *execution, uintptr_t function)
{
    struct gate *gate = &execution->watch.gate;
    uint64_t *frame = call_frame(execution);
    frame[-1] = function;
    gate->program_rsp = (uintptr_t)&frame[-1];
    memset(gate->saved, 0, sizeof gate->saved);

    while (goes_on(execution)) {
        execution->watch.in_program = true;
        gate_enter(gate);
        execution->watch.in_program = false;
        if (!gate->request)
            return;
        uint64_t began = tsc_read();
        serve(execution, gate->request);
        execution->program->module->served_ticks += tsc_read() - began;
    }
}

/* At the start of its heap, as the program may change them and a repeated run must not see that. */
static void pass_arguments(struct gate *gate, struct module *module, char *const *arguments)
{
    size_t count = 0;
    while (arguments[count])
        count++;
    char **copy = (char **)module->heap;
    char *text = (char *)&copy[count + 1];
    for (size_t i = 0; i < count; i++) {
        copy[i] = text;
        text = stpcpy(text, arguments[i]) + 1;
    }
    copy[count] = NULL;
    module->heap = (char *)align_up((uintptr_t)text, PAGE_BYTES);
    gate->arguments[0] = count;
    gate->arguments[1] = (uintptr_t)copy;
    gate->arguments[2] = (uintptr_t)&copy[count];
}

static void execute(struct execution *execution)
{
    struct gate *gate = &execution->watch.gate;
    const struct module *module = execution->program->module;

    for (initializer **constructor = module->constructors; constructor < module->constructors_end;
         constructor++)
        call(execution, (uintptr_t)*constructor);
    call(execution, (uintptr_t)module->main);

    /* Unless the program left work for it, exit() only flushes our streams, and is none of its cost. */
    if (!module->exit_handlers && module->destructors == module->destructors_end)
        bp_save(gate->session);
    gate->arguments[0] = gate->result;
    call(execution, (uintptr_t)module->exit);
    bp_save(gate->session);
}

static void introduce(struct execution *execution)
{
    struct module *module = execution->program->module;
    size_t heap_bytes = align_down(machine.memory.high - machine.memory.low - OWN_HEAP_BYTES, PAGE_BYTES);

    module->serve = gate_serve;
    module->gate = &execution->watch.gate;
    module->heap = arena_take(&machine.memory, heap_bytes, PAGE_BYTES);
    module->heap_end = module->heap + heap_bytes;
    module->tsc_hz = tsc_hz();
    module->boot_tsc = machine.boot_tsc;
    module->boot_unix_time = machine.firmware.unix_time;
    pass_arguments(&execution->watch.gate, module, execution->program->arguments);
    module->start_tsc = tsc_read();
    cpu_reset_for_program(execution->program->thread_pointer);
}

static enum status conclude(struct run *run, const struct execution *execution)
{
    const struct watch *watch = &execution->watch;
    uint64_t rip = watch->fault.frame.at.rip;
    struct place place = fault_place(run->program, rip);
    struct text ending = text_over(run->ending, sizeof run->ending);

    if (watch->stop == STOP_FAULT) {
        fault_print(&watch->fault, run->program);
        text_add(&ending, "crashed: %s in %s", trap_name(watch->fault.frame.vector), place.text);
        return STATUS_FAILED;
    }
    if (!execution->ended)
        text_add(&ending, "%s %s%s", watch->stop == STOP_TIMED_OUT ? "timed out" : "was stopped",
                 rip ? "in " : "in its input or output", rip ? place.text : "");
    else if (execution->signal)
        text_add(&ending, "ended by signal %u (%s)", (unsigned)execution->signal,
                 execution->signal == SIGABRT ? "Aborted" : strsignal(execution->signal));
    else if (execution->exit_status)
        text_add(&ending, "exited with status %u", (unsigned)execution->exit_status);
    return ending.length ? fail(STATUS_FAILED, "%s %s", run->program->arguments[0], run->ending) : STATUS_OK;
}

enum status run_program(struct run *run)
{
    struct program *program = run->program;
    struct execution execution = {
        .watch = {.cpu = run->cpu,
                  .gate.session = run->session,
                  .ticks = run->ticks,
                  .deadline = run->deadline},
        .program = program,
    };
    run->measured = false;
    if (machine.memory.high - machine.memory.low < 2 * OWN_HEAP_BYTES)
        return fail(STATUS_FAILED,
                    "no memory is left for the program's heap; a guest gets more with --memory");
    program_reset(program);
    bp_set_stack(run->session, program->stack.low, program->frames_end);
    bp_set_unwind_table(run->session, program->unwind_table);
    if (session_prepare(run->session, visit_nothing, &execution) != BP_OK)
        return fail(STATUS_FAILED, "%s", bp_error(run->session));
    if (watch_begin(&execution.watch) != STATUS_OK) {
        bp_save(run->session);
        return STATUS_FAILED;
    }

    uintptr_t top = machine.memory.high;
    introduce(&execution);
    execute(&execution);
    cpu_reset_for_program(NULL);
    machine.memory.high = top;

    run->measured = true;
    run->timer = execution.watch.timer.device ? timer_name(&execution.watch.timer) : NULL;
    watch_end(&execution.watch);
    run->foreign_nmis += execution.watch.foreign_nmis;
    return conclude(run, &execution);
}
