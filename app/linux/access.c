#include "app/linux/access.h"

#include <string.h>

#include "app/linux/memory.h"

void *user_span(uintptr_t address, size_t *size, bool writes)
{
    const uint64_t needed = ENTRY_PRESENT | ENTRY_USER | ENTRY_ACCESSED | (writes ? ENTRY_WRITABLE : 0);
    unsigned level;
    if (address >= SPACE_END)
        return NULL;
    const uint64_t *entry = space_find(&process.space, address, &level);
    if ((*entry & needed) != needed) {
        if (memory_fault(address, writes ? PROT_WRITE : PROT_READ) != FAULT_SERVED)
            return NULL;
        entry = space_find(&process.space, address, &level);
    }
    const size_t offset = address % level_bytes(level);
    *size = min_u64(*size, level_bytes(level) - offset);
    return (char *)(*entry & ENTRY_ADDRESS) + offset;
}

long user_read(void *to, uintptr_t from, size_t size)
{
    for (size_t done = 0, part; (part = size - done); done += part) {
        const void *span = user_span(from + done, &part, false);
        if (!span)
            return -EFAULT;
        memcpy((char *)to + done, span, part);
    }
    return 0;
}

long user_write(uintptr_t to, const void *from, size_t size)
{
    for (size_t done = 0, part; (part = size - done); done += part) {
        void *span = user_span(to + done, &part, true);
        if (!span)
            return -EFAULT;
        memcpy(span, (const char *)from + done, part);
    }
    return 0;
}

long user_write_optional(uintptr_t to, const void *from, size_t size)
{
    return to ? user_write(to, from, size) : 0;
}

/* Another thread may change the text meanwhile, so its end is looked for in our copy. */
long user_read_text(char *to, uintptr_t from, size_t capacity)
{
    for (size_t done = 0, part; (part = min_u64(capacity - done, 256)); done += part) {
        const void *span = user_span(from + done, &part, false);
        if (!span)
            return -EFAULT;
        if (memchr(memcpy(to + done, span, part), '\0', part))
            return 0;
    }
    to[capacity - 1] = '\0';
    return -ENAMETOOLONG;
}
