#include "app/linux/calls.h"

#include <string.h>

#include "app/linux/counts.h"

#define MORE_LACKS ", and more"

call_handler *call_table[CALL_COUNT];

void calls_open(void)
{
    static const struct call_entry *const lists[] = {
        clock_calls, descriptor_calls, futex_calls,  identity_calls, io_calls,     mapping_calls, path_calls,
        pipe_calls,  poll_calls,       signal_calls, socket_calls,   status_calls, thread_calls};
    for (size_t number = 0; number < CALL_COUNT; number++)
        call_table[number] = (call_handler *)(void (*)(void))call_unknown;
    for (size_t i = 0; i < LENGTH(lists); i++)
        for (const struct call_entry *entry = lists[i]; entry->handler; entry++)
            call_table[entry->number] = (call_handler *)entry->handler;
}

static bool is_listed(const char *list, const char *name)
{
    for (size_t length; *list; list += length + strspn(list + length, ", ")) {
        length = strcspn(list, ",");
        if (length == strlen(name) && memcmp(list, name, length) == 0)
            return true;
    }
    return false;
}

long call_lack(const char *format, ...)
{
    char name[64], *lacks = process.job->lacks;
    struct text text = text_over(name, sizeof name);
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);

    const size_t used = strlen(lacks);
    if (is_listed(lacks, name) || strstr(lacks, MORE_LACKS))
        return -ENOSYS;
    text = text_over(lacks + used, sizeof process.job->lacks - used);
    if (text.capacity < sizeof name + 2 * sizeof MORE_LACKS)
        text_add(&text, MORE_LACKS);
    else
        text_add(&text, "%s%s", used ? ", " : "", name);
    return -ENOSYS;
}

long call_unknown(void)
{
#define CALL_NAME(name) [SYS_##name] = #name,
    static const char *const names[CALL_COUNT] = {EARLY_CALLS(CALL_NAME) LATER_CALLS(CALL_NAME)};
    const struct trap_frame *frame = &here->user.frame;
    const uint32_t number = (uint32_t)frame->rax;
    if (number == BAREPERF_MARK_CALL)
        return counts_mark((uint32_t)frame->rdi, frame->rsi);
    return number < CALL_COUNT && names[number] ? call_lack("%s", names[number])
                                                : call_lack("number %u", number);
}
