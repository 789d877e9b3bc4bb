#include "app/linux/heap.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/machine.h"

#define SPARE_BYTES BIT64(21) /* for the code that cannot go on without memory, such as the console's */

struct block {
    _Alignas(16) struct block *previous;
    struct block *next;
};

static struct block blocks = {&blocks, &blocks};

void *heap_take(size_t size)
{
    struct block *block = size < INT32_MAX ? calloc(1, sizeof *block + size) : NULL;
    if (!block || machine_heap()->high - machine_heap()->low < SPARE_BYTES) {
        free(block);
        return NULL;
    }
    *block = (struct block){&blocks, blocks.next};
    blocks.next = blocks.next->previous = block;
    return block + 1;
}

char *heap_copy(const char *text)
{
    char *copy = heap_take(strlen(text) + 1);
    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

void heap_give(void *memory)
{
    if (!memory)
        return;
    struct block *block = (struct block *)memory - 1;
    block->previous->next = block->next;
    block->next->previous = block->previous;
    free(block);
}

bool heap_grow(void **items, size_t *capacity, size_t count, size_t size)
{
    if (count <= *capacity)
        return true;
    const size_t grown = max_u64(count, *capacity + *capacity / 2 + 4);
    void *larger = grown < INT32_MAX ? heap_take(grown * size) : NULL;
    if (!larger)
        return false;
    if (*items)
        memcpy(larger, *items, *capacity * size);
    heap_give(*items);
    *items = larger;
    *capacity = grown;
    return true;
}

void heap_clear(void)
{
    for (struct block *block = blocks.next, *next; block != &blocks; block = next) {
        next = block->next;
        free(block);
    }
    blocks = (struct block){&blocks, &blocks};
}
