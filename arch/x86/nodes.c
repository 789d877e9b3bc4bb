#include "arch/x86/nodes.h"

#include "arch/x86/paging.h"

#define LEAST_NODE_BYTES BIT64(26) /* with less, a program is better off on another node */

static size_t size_of(struct arena range)
{
    return range.high > range.low ? range.high - range.low : 0;
}

unsigned nodes_find(const struct nodes *nodes, uint64_t id)
{
    unsigned index = 0;
    while (index < nodes->count && nodes->items[index].id != id)
        index++;
    return index;
}

static void offer_to(struct nodes *nodes, uint32_t id, struct arena range)
{
    const unsigned index = nodes_find(nodes, id);
    if (!size_of(range) || index == MAX_NODES)
        return;
    if (index == nodes->count || size_of(range) > size_of(nodes->items[index].memory))
        nodes->items[index] = (struct node){id, range};
    nodes->count += index == nodes->count;
}

/* A faulty SRAT may give two nodes the same memory. */
static bool is_taken(const struct nodes *nodes, struct arena range)
{
    for (const struct node *node = nodes->items; node < nodes->items + nodes->count; node++)
        if (range.low < node->memory.high && node->memory.low < range.high)
            return true;
    return false;
}

/* Memory that the SRAT does not mention, as when there is none, counts as node 0's. */
void nodes_offer(struct nodes *nodes, const struct acpi *acpi, struct arena range)
{
    struct node_range listed;
    bool is_listed = false;
    for (unsigned i = 0; acpi_node_range(acpi, i, &listed); i++) {
        const struct arena part = {align_up(max_u64(range.low, listed.start), PAGE_BYTES),
                                   align_down(min_u64(range.high, listed.end), PAGE_BYTES)};
        is_listed |= size_of(part) != 0;
        if (!is_taken(nodes, part))
            offer_to(nodes, listed.node, part);
    }
    if (!is_listed)
        offer_to(nodes, 0, range);
}

static void put_first(struct nodes *nodes, unsigned index)
{
    const struct node first = nodes->items[index];
    nodes->items[index] = nodes->items[0];
    nodes->items[0] = first;
}

void nodes_settle(struct nodes *nodes, uint32_t home)
{
    for (unsigned i = 1; i < nodes->count; i++)
        if (size_of(nodes->items[i].memory) > size_of(nodes->items[0].memory))
            put_first(nodes, i);
    for (unsigned i = nodes->count; i-- > 1;)
        if (size_of(nodes->items[i].memory) < LEAST_NODE_BYTES)
            nodes->items[i] = nodes->items[--nodes->count];
    if (nodes_find(nodes, home) < nodes->count)
        put_first(nodes, nodes_find(nodes, home));
}
