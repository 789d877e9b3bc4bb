#include "app/linux/schedule.h"

#include <string.h>

#include "app/linux/calls.h"
#include "app/linux/clocks.h"
#include "app/linux/counts.h"
#include "app/linux/signals.h"
#include "app/linux/threads.h"
#include "arch/x86/io.h"
#include "arch/x86/tsc.h"
#include "lib/base/assert.h"
#include "pmu/driver/vpmu_query.h"

#define SLICE_NS        4000000U
#define SETTLE_PAUSES   4U
#define KICK_AGAIN_US   1000U
#define TIMER_NOT_KNOWN 0U /* for `timer_ns`: it may have fired */

struct process process;
struct processor *here;

struct queue {
    struct task *first, **end;
};

static struct {
    volatile bool is_locked;
    volatile unsigned arrived, left;
    uint64_t timer_hz;
    struct queue ready, waiting; /* a ready task is in its queue only if it has no CPU */

    /*
     * The emulator with the virtual PMU runs one CPU at a time, in an order that depends on its host. There
     * we keep all CPUs but one halted, and choose that one ourselves, so that runs repeat exactly.
     */
    bool takes_turns;
    volatile unsigned turn;
    uint64_t turn_end_ns;
} scheduler;

void schedule_open(void)
{
    memset(&scheduler, 0, sizeof scheduler);
    scheduler.takes_turns = vpmu_is_present();
    scheduler.timer_hz = apic_timer_measure(&process.run->workers->cpu->apic);
    scheduler.ready.end = &scheduler.ready.first;
    scheduler.waiting.end = &scheduler.waiting.first;
}

static void enqueue(struct queue *queue, struct task *task)
{
    task->next_in_queue = NULL;
    *queue->end = task;
    queue->end = &task->next_in_queue;
}

static void dequeue(struct queue *queue, struct task *task)
{
    struct task **link = &queue->first;
    while (*link != task)
        link = &(*link)->next_in_queue;
    *link = task->next_in_queue;
    if (!*link)
        queue->end = link;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is declared here */
#define for_each_processor(each)                                                                             \
    for (struct processor **each##_at = process.processors, *each;                                           \
         each##_at < process.processors + process.job->worker_count && (each = *each##_at); each##_at++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* ---- Other CPUs ---- */

static void kick(const struct processor *self, const struct processor *other)
{
    apic_send(&self->user.cpu->apic, other->user.cpu->apic.id, IPI_FIXED | VECTOR_KICK);
}

void schedule_attend(struct processor *processor)
{
    processor->needs_attention = true;
    if (scheduler.takes_turns)
        here->needs_attention = true;
    else if (processor != here)
        kick(here, processor);
}

void schedule_end(enum ending ending, int status)
{
    if (process.ending)
        return;
    process.ending = ending;
    process.status = status;
    process.culprit = here->task;
    for_each_processor (each)
        schedule_attend(each);
}

void schedule_flush_others(void)
{
    /* The executable is loaded before any CPU takes part. */
    if (!scheduler.arrived)
        return;
    for_each_processor (each) {
        each->has_stale_tlb |= each != here;
        each->needs_attention |= each != here;
        /* In xAPIC mode, an NMI that sends an IPI of its own can misdirect ours. */
        for (uint64_t again = 0; each->is_in_ring_3; spin_pause()) {
            if (tsc_passed(again)) {
                kick(here, each);
                again = tsc_after(KICK_AGAIN_US);
            }
        }
    }
}

static void set_timer(struct processor *self, uint64_t deadline)
{
    if (deadline == self->timer_ns)
        return;
    self->timer_ns = deadline;
    const uint64_t delay = clock_time_left(deadline);
    const uint64_t ticks =
        deadline == NEVER ? 0 : min_u64(scale(delay, scheduler.timer_hz, NS_PER_SECOND), INT32_MAX) + 1;
    apic_timer_set(&self->user.cpu->apic, (uint32_t)ticks);
}

static void forget_timer(struct processor *self)
{
    if (self->timer_ns != NEVER)
        self->timer_ns = TIMER_NOT_KNOWN;
}

void schedule_await_host(bool awaits)
{
    if (awaits)
        bp_stop(here->worker->session);
    here->needs_attention = true;
    if (!scheduler.takes_turns)
        return;
    /* With a timer set, the emulator's time would jump to it whenever the host is slow. */
    set_timer(here, NEVER);
    clock_hold(awaits);
}

/* ---- The lock ---- */

static __attribute__((noinline)) void wait_for_lock(void)
{
    do {
        while (scheduler.is_locked)
            spin_pause();
    } while (__atomic_exchange_n(&scheduler.is_locked, true, __ATOMIC_ACQUIRE));
}

static inline void lock(struct processor *self)
{
    if (__builtin_expect(__atomic_exchange_n(&scheduler.is_locked, true, __ATOMIC_ACQUIRE), 0))
        wait_for_lock();
    here = self;
}

static inline void unlock(void)
{
    __atomic_store_n(&scheduler.is_locked, false, __ATOMIC_RELEASE);
}

static inline void come_from_ring_3(struct processor *self)
{
    self->is_in_ring_3 = false;
    if (__builtin_expect(self->user.hides_our_memory, 0))
        user_show_ours(&self->user);
    lock(self);
}

/* ---- The CPUs' turns, on the emulator ---- */

static void take_turn(struct processor *self)
{
    while (scheduler.turn != self->worker->supervisor.number)
        smp_halt();
    /* At each of these the emulator runs the other CPUs, so they have halted by the last. */
    for (unsigned i = 0; i < SETTLE_PAUSES; i++)
        spin_pause();
    lock(self);
    clock_hold(false);
    scheduler.turn_end_ns = clock_now() + SLICE_NS;
}

static void give_turn(struct processor *self, const struct processor *next)
{
    bp_stop(self->worker->session);
    set_timer(self, NEVER);
    clock_hold(true);
    unlock();
    scheduler.turn = next->worker->supervisor.number;
    kick(self, next);
}

/* The next other CPU that has work, or with `any` that has not left the run. NULL if the CPUs do not take
 * turns. */
static struct processor *next_in_turn(bool any)
{
    const unsigned count = process.job->worker_count;
    for (unsigned i = 1; scheduler.takes_turns && i < count; i++) {
        struct processor *other = process.processors[(scheduler.turn + i) % count];
        if (any ? !other->has_left : other->task != NULL)
            return other;
    }
    return NULL;
}

/* ---- Giving tasks a CPU ---- */

static bool may_run_on(const struct task *task, const struct processor *processor)
{
    return cpu_set_has(&task->allowed, processor->user.cpu->index);
}

static void move_home(struct task *task, struct processor *processor)
{
    if (task->home)
        task->home->residents--;
    task->home = processor;
    processor->residents++;
}

/* A free CPU is best. Then comes the task's own, and then the one that fewest others will come back to. */
static uint64_t reluctance(const struct task *task, const struct processor *processor)
{
    return (processor->task ? BIT64(32) : 0) + (processor == task->home ? 0 : 1 + processor->residents);
}

void schedule_ready(struct task *task)
{
    struct processor *best = NULL;
    for_each_processor (each)
        if (may_run_on(task, each) && (!best || reluctance(task, each) < reluctance(task, best)))
            best = each;
    ASSERT(best);
    task->state = TASK_READY;
    move_home(task, best);
    if (best->task)
        enqueue(&scheduler.ready, task);
    else
        best->task = task;
    schedule_attend(best);
}

void schedule_reconsider(struct task *task)
{
    if (task->home->task == task) {
        schedule_attend(task->home);
    } else if (task->state == TASK_READY) {
        dequeue(&scheduler.ready, task);
        schedule_ready(task);
    }
}

void schedule_wake(struct task *task)
{
    if (task->state != TASK_WAITING)
        return;
    dequeue(&scheduler.waiting, task);
    schedule_ready(task);
}

void schedule_wake_all(enum wait_reason reason)
{
    for (struct task *task = scheduler.waiting.first, *next; task; task = next) {
        next = task->next_in_queue;
        if (task->wait.reason == reason)
            schedule_wake(task);
    }
}

struct task *schedule_waiting(void)
{
    return scheduler.waiting.first;
}

long schedule_wait(enum wait_reason reason, uint64_t deadline, long on_timeout, long on_signal)
{
    struct task *task = current_task();
    here->needs_attention = true;
    if (deadline != NEVER && deadline <= clock_now())
        return on_timeout;
    if (signal_is_due(task))
        return on_signal;
    task->state = TASK_WAITING;
    task->wait.is_retry = true;
    task->wait.reason = reason;
    task->wait.deadline = deadline;
    enqueue(&scheduler.waiting, task);
    return CALL_BLOCKED;
}

void schedule_yield(void)
{
    if (!scheduler.ready.first && !next_in_turn(false))
        return;
    here->slice_end_ns = scheduler.turn_end_ns = 0;
    here->needs_attention = true;
}

static struct task *next_for(const struct processor *self)
{
    struct task *task = scheduler.ready.first;
    while (task && !may_run_on(task, self))
        task = task->next_in_queue;
    return task;
}

static void load(struct processor *self)
{
    user_load(&self->user, &self->task->context);
    self->is_loaded = true;
    self->since_ns = clock_now();
    self->slice_end_ns = self->since_ns + SLICE_NS;
    thread_resume();
}

static void unload(struct processor *self)
{
    counts_settle();
    self->task->ran_ns += clock_time_since(self->since_ns);
    user_save(&self->user, &self->task->context);
    self->is_loaded = false;
}

static bool must_leave(const struct processor *self)
{
    return self->task->state != TASK_READY || !may_run_on(self->task, self) ||
           (self->is_loaded && next_for(self) && clock_now() >= self->slice_end_ns);
}

static void switch_tasks(struct processor *self)
{
    struct task *last = self->task;
    if (self->is_loaded)
        unload(self);
    self->task = next_for(self);
    if (self->task) {
        dequeue(&scheduler.ready, self->task);
        move_home(self->task, self);
    }
    if (last->state == TASK_ENDED) {
        self->residents--;
        thread_free(last);
    } else if (last->state == TASK_READY) {
        process.job->preemptions++;
        schedule_ready(last);
    }
}

/* ---- A CPU's loop ---- */

/* Wakes the tasks whose time has come. Returns the next deadline of those that `self` looks after, or of any.
 */
static uint64_t serve_deadlines(const struct processor *self)
{
    const uint64_t alarm = clock_serve_alarm(), now = clock_now();
    uint64_t first = !self || self == process.processors[0] ? alarm : NEVER;
    for (struct task *task = scheduler.waiting.first, *next; task; task = next) {
        next = task->next_in_queue;
        if (task->wait.deadline <= now)
            schedule_wake(task);
        else if (!self || task->home == self)
            first = min_u64(first, task->wait.deadline);
    }
    return first;
}

static bool is_deadlocked(void)
{
    bool is_hopeless = serve_deadlines(NULL) == NEVER;
    for_each_processor (each)
        is_hopeless &= !each->task;
    return is_hopeless;
}

static void idle(struct processor *self, uint64_t deadline)
{
    if (deadline == NEVER && is_deadlocked())
        schedule_end(ENDING_DEADLOCK, 0);
    if (process.ending || self->task)
        return;
    set_timer(self, deadline);
    unlock();
    smp_halt();
    forget_timer(self);
    lock(self);
}

static void finish_call(struct processor *self, long result)
{
    struct task *task = self->task;
    if (result == CALL_BLOCKED)
        return;
    task->wait = (struct wait){0};
    task->is_interrupted = result == CALL_INTERRUPTED;
    if (result != CALL_INTERRUPTED && result != CALL_SETS_REGISTERS)
        self->user.frame.rax = (uint64_t)result;
    if (result != -EINTR)
        signal_restore_blocked(task);
}

/* The way of a call that neither waits nor disturbs the scheduler: docs/performance.md has its cost. */
static bool on_call(struct user_cpu *user)
{
    struct processor *self = (struct processor *)user;
    come_from_ring_3(self);
    if (__builtin_expect(process.ending != ENDING_NONE, 0))
        return false;
    const long result = call_dispatch(&user->frame);
    if (__builtin_expect(self->needs_attention, 0)) {
        finish_call(self, result);
        return false;
    }
    user->frame.rax = (uint64_t)result;
    self->is_in_ring_3 = true;
    unlock();
    return true;
}

static void run_task(struct processor *self, uint64_t deadline)
{
    struct user_cpu *user = &self->user;
    deadline = min_u64(deadline, next_for(self) ? self->slice_end_ns : NEVER);
    set_timer(self, min_u64(deadline, next_in_turn(false) ? scheduler.turn_end_ns : NEVER));
    if (process.is_measuring)
        bp_start(self->worker->session);
    else
        bp_stop(self->worker->session);
    self->needs_attention = user->hides_our_memory;
    self->is_in_ring_3 = true;
    const bool needs_tables = self->has_stale_tlb || user->hides_our_memory;
    self->has_stale_tlb = false;
    unlock();
    if (needs_tables)
        user_show_program(user);
    if (!user_enter(user))
        return;
    come_from_ring_3(self);
    if (user->frame.vector == VECTOR_KICK)
        forget_timer(self);
    else if (!process.ending)
        signal_for_trap();
}

static void take_a_step(struct processor *self)
{
    if (self->task && must_leave(self)) {
        switch_tasks(self);
        return;
    }
    const uint64_t deadline = serve_deadlines(scheduler.takes_turns ? NULL : self);
    const struct processor *next = next_in_turn(false);
    if (next && (!self->task || clock_now() >= scheduler.turn_end_ns)) {
        give_turn(self, next);
        take_turn(self);
    } else if (!self->task) {
        idle(self, deadline);
    } else if (!self->is_loaded) {
        load(self);
    } else if (self->task->wait.is_retry) {
        finish_call(self, call_dispatch(&self->user.frame));
    } else if (!signal_deliver()) {
        run_task(self, deadline);
    }
}

static void wait_for_all(volatile unsigned *count)
{
    __atomic_add_fetch(count, 1, __ATOMIC_ACQ_REL);
    while (*count < process.job->worker_count)
        spin_pause();
}

void schedule_run(struct cpu *cpu, void *run)
{
    struct worker *worker = run_worker_on(run, cpu);
    struct processor self = {
        .user.on_own_fault = fault_panic, .worker = worker, .has_stale_tlb = true, .timer_ns = NEVER};
    user_open(&self.user, cpu, &process.space, process.hides_our_memory, session_direct_nmi(worker->session),
              on_call);
    apic_timer_open(&cpu->apic, VECTOR_KICK);
    worker->supervisor.runs_ring_3 = true;
    process.processors[worker->supervisor.number] = &self;
    if (!worker->supervisor.number) {
        self.task = process.tasks;
        move_home(self.task, &self);
        if (scheduler.takes_turns)
            clock_hold(true);
    }
    wait_for_all(&scheduler.arrived);

    if (scheduler.takes_turns)
        take_turn(&self);
    else
        lock(&self);
    if (!worker->supervisor.number)
        clock_start();
    while (!process.ending) {
        if (worker->supervisor.stop == STOP_NONE)
            take_a_step(&self);
        else
            schedule_end(ENDING_STOPPED, 0);
    }
    if (self.is_loaded)
        unload(&self);
    clock_stop();
    self.has_left = true;
    if (next_in_turn(true))
        give_turn(&self, next_in_turn(true));
    else
        unlock();

    worker->supervisor.runs_ring_3 = false;
    set_timer(&self, NEVER);
    wait_for_all(&scheduler.left);
    user_close(&self.user);
}
