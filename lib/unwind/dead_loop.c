#include "lib/unwind/dead_loop.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/bits.h"

#define PREFIX         "ASSERT "
#define SEARCHED_BYTES 512U /* DebugAssert()'s frame, and that of CpuDeadLoop() */

bool dead_loop_find_assert(struct bytes stack, char *message, size_t capacity)
{
    const size_t size = min_u64(bytes_left(&stack), SEARCHED_BYTES);
    const uint8_t *start = size ? memmem(stack.next, size, PREFIX, strlen(PREFIX)) : NULL, *end = start;
    if (!start)
        return false;
    while (end < stack.end && isprint(*end))
        end++;
    snprintf(message, capacity, "%.*s", (int)(end - start), (const char *)start);
    return strstr(message, "): ");
}
