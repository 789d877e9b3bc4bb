/* The table of system calls. Each file lists its own, and each follows its page in section 2 of Linux's
 * manual. */
#pragma once

#include "app/linux/call_names.h"
#include "app/linux/process.h"

#define CALL_NUMBER(name) SYS_##name,
enum call_number {
    EARLY_CALLS(CALL_NUMBER) LAST_UNUSED_CALL = FIRST_LATER_CALL - 1,
    LATER_CALLS(CALL_NUMBER) CALL_COUNT
};

/* Results that the program never sees. Each needs the CPU's attention. */
#define CALL_BLOCKED        (-4096L)
#define CALL_INTERRUPTED    (-4097L) /* EINTR, unless the signal's action restarts it */
#define CALL_SETS_REGISTERS (-4098L)

/* In the psABI, a function may be given more registers than it takes, and wider ones. */
typedef long call_handler(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

struct call_entry {
    enum call_number number;
    void (*handler)(void);
};

/* clang-format off */
#define CALL_AS(name, function) {SYS_##name, (void (*)(void))(function)}
/* clang-format on */
#define CALL(name) CALL_AS(name, sys_##name)

/* Each ends with a null handler. */
extern const struct call_entry clock_calls[], descriptor_calls[], futex_calls[], identity_calls[], io_calls[],
    mapping_calls[], path_calls[], pipe_calls[], poll_calls[], signal_calls[], socket_calls[], status_calls[],
    thread_calls[];

extern call_handler *call_table[CALL_COUNT];

void calls_open(void);

/* For a number that has no handler. */
long call_unknown(void);

/* Notes what the program wanted, for the report, and returns -ENOSYS. */
__attribute__((format(printf, 1, 2))) long call_lack(const char *format, ...);

static inline long call_dispatch(const struct trap_frame *frame)
{
    const uint32_t number = (uint32_t)frame->rax;
    if (__builtin_expect(number >= CALL_COUNT, 0))
        return call_unknown();
    return call_table[number](frame->rdi, frame->rsi, frame->rdx, frame->r10, frame->r8, frame->r9);
}
