#include "app/linux/ending.h"

#include <stdlib.h>
#include <string.h>

#include "app/linux/memory.h"
#include "app/linux/nmi/readable.h"
#include "app/linux/pages.h"
#include "runtime/machine.h"

#define MAX_CALLERS       16U
#define MAX_SHOWN_THREADS 8U
#define STACK_GUARD_BYTES BIT64(20)

/* As glibc's strsignal() has them. newlib's goes by other numbers. */
static const char *signal_name(int signal)
{
    static const char *const names[] = {"",
                                        "Hangup",
                                        "Interrupt",
                                        "Quit",
                                        "Illegal instruction",
                                        "Trace/breakpoint trap",
                                        "Aborted",
                                        "Bus error",
                                        "Floating point exception",
                                        "Killed",
                                        "User defined signal 1",
                                        "Segmentation fault",
                                        "User defined signal 2",
                                        "Broken pipe",
                                        "Alarm clock",
                                        "Terminated"};
    return (size_t)signal < LENGTH(names) ? names[signal] : "not caught";
}

/* The host demangles the name, so that must be whole. host/linux/stacks.c knows both forms. */
struct named_place {
    char text[960];
};

static struct named_place place_of(uintptr_t address)
{
    struct named_place place;
    const int index = code_images_find(&process.run->images, address);
    struct code_image *image = index < 0 ? NULL : process.run->images.items[index];
    const struct symbol function = image ? code_image_function(image, address) : (struct symbol){.name = ""};
    if (!image)
        snprintf(place.text, sizeof place.text, "0x%lx, which is in no file", address);
    else if (*function.name)
        snprintf(place.text, sizeof place.text, "%.900s+0x%lx (%.32s)", function.name,
                 address - function.address, image->name);
    else
        snprintf(place.text, sizeof place.text, "%.100s+0x%lx", image->name, address - image->base);
    return place;
}

/* After a call through a bad pointer, the return address is on top of the stack. 0 if that is not one. */
static uintptr_t return_from_nowhere(const struct trap_frame *at)
{
    const struct code_images *images = &process.run->images;
    const struct code stack = readable_page(&process.space, at->at.rsp);
    const uintptr_t ip = bytes_field(stack.bytes, at->at.rsp - stack.address, sizeof ip);
    const int index = code_images_find(images, ip - 1);
    if (index < 0 || at->vector != VECTOR_PAGE_FAULT || process.fault_address != at->at.rip)
        return 0;
    const struct code code = code_image_segment(images->items[index], ip - 1);
    const struct call_site site = code_call_before(&code, ip);
    return site.is_direct || site.is_indirect ? ip : 0;
}

static void print_callers(const struct trap_frame *at)
{
    const uintptr_t caller = return_from_nowhere(at);
    if (caller)
        remark("  called from %s", place_of(caller - 1).text);
    uint64_t callers[STACK_MAX_RETURNS];
    struct caller_finder *finder = allocate(1, sizeof *finder);
    finder->images = &process.run->images;
    finder->readable = readable_page;
    finder->context = &process.space;
    const size_t count = callers_find(finder, caller ? caller - 1 : at->at.rip,
                                      at->at.rsp + (caller ? sizeof caller : 0), at->rbp, callers);
    for (size_t i = 0; i < min_u64(count, MAX_CALLERS) && callers[i] != TRUNCATED_ADDRESS; i++)
        remark("  %scalled from %s", callers[i] & CALLER_INFERRED ? "probably " : "",
               place_of(callers[i] & ~CALLER_INFERRED).text);
    free(finder);
}

static void print_thread(const struct task *task, const char *verb)
{
    remark("thread %d %s in %s", task->id - PROCESS_ID + 1, verb, place_of(task->context.frame.at.rip).text);
    print_callers(&task->context.frame);
}

static void print_threads(void)
{
    unsigned count = 0;
    for (const struct task *task = process.tasks; task; task = task->next)
        if (count++ < MAX_SHOWN_THREADS)
            print_thread(task, task->state == TASK_WAITING ? "was waiting" : "was running");
    if (count > MAX_SHOWN_THREADS)
        remark("and there were %u more threads", count - MAX_SHOWN_THREADS);
}

static void explain_page_fault(const struct trap_frame *at)
{
    const uint64_t address = process.fault_address;
    if (address - at->at.rsp + PAGE_BYTES < STACK_GUARD_BYTES && at->error_code & PAGE_FAULT_WRITE)
        remark("the cause was a write to 0x%lx, beside the stack pointer: a stack overflow", address);
    else
        remark("the cause was a %s 0x%lx",
               address == at->at.rip               ? "jump to"
               : at->error_code & PAGE_FAULT_WRITE ? "write to"
                                                   : "read of",
               address);
}

static bool has_timed_out(const struct run *run)
{
    return run->workers->supervisor.stop == STOP_TIMED_OUT;
}

enum status ending_report(struct run *run)
{
    const struct task *culprit = process.culprit;
    if (process.ending == ENDING_EXIT || process.ending == ENDING_SIGNAL)
        run_describe_exit(run, process.status, process.ending == ENDING_SIGNAL ? process.status : 0,
                          signal_name(process.status));
    else if (process.ending == ENDING_NO_MEMORY)
        snprintf(run->ending, sizeof run->ending, "ran out of memory, of which it had %lu MiB%s",
                 pages_total_bytes() >> 20, machine_memory_advice());
    else
        snprintf(run->ending, sizeof run->ending, "%s",
                 process.ending == ENDING_DEADLOCK
                     ? "is deadlocked: every thread waits, and nothing can wake one"
                 : has_timed_out(run) ? "timed out"
                                      : "was stopped");
    if (!run->ending[0])
        return STATUS_OK;

    complain("%s %s", run->arguments[0], run->ending);
    if (process.ending == ENDING_SIGNAL && process.is_page_fault)
        explain_page_fault(&culprit->context.frame);
    if (process.ending == ENDING_DEADLOCK || process.ending == ENDING_STOPPED)
        print_threads();
    else if (process.ending != ENDING_EXIT && culprit)
        print_thread(culprit, "was");
    return STATUS_FAILED;
}
