#include "lib/util/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/bits.h"
#include "lib/util/message.h"

static void *checked(void *memory)
{
    if (memory)
        return memory;
    complain("out of memory");
    exit(STATUS_FAILED);
}

void *allocate(size_t count, size_t size)
{
    return checked(calloc(max_u64(count, 1), size));
}

void *reserve(void *items, size_t *capacity, size_t count, size_t size)
{
    if (items && count <= *capacity)
        return items;
    size_t grown = max_u64(count, *capacity + *capacity / 2 + 8);
    char *bytes = checked(reallocarray(items, grown, size));
    memset(bytes + *capacity * size, 0, (grown - *capacity) * size);
    *capacity = grown;
    return bytes;
}

char *format_string_list(const char *format, va_list arguments)
{
    char *string;
    return checked(vasprintf(&string, format, arguments) < 0 ? NULL : string);
}

char *format_string(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string = format_string_list(format, arguments);
    va_end(arguments);
    return string;
}
