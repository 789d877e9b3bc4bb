#include "app/linux/nmi/readable.h"

#include "arch/x86/address_space.h"

struct code readable_page(const void *space, uintptr_t address)
{
    unsigned level = 1;
    const uint64_t entry = address < SPACE_END ? *space_find(space, address, &level) : 0;
    if (!(entry & ENTRY_PRESENT) || !(entry & ENTRY_USER))
        return (struct code){0};
    return (struct code){bytes_over((const void *)(entry & ENTRY_ADDRESS), level_bytes(level)),
                         align_down(address, level_bytes(level)), sizeof(uint64_t)};
}
