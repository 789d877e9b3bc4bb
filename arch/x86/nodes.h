/* Which memory we use on each NUMA node. */
#pragma once

#include "arch/x86/acpi.h"
#include "lib/base/arena.h"

#define MAX_NODES 64U

struct nodes {
    struct node {
        uint32_t id;
        struct arena memory;
    } items[MAX_NODES];
    unsigned count;
};

/* Notes a range of free memory. Each node keeps the largest part of it that it has been offered. */
void nodes_offer(struct nodes *nodes, const struct acpi *acpi, struct arena range);

/* Drops the nodes that have too little, and puts `home` first; or if that is dropped, the largest. */
void nodes_settle(struct nodes *nodes, uint32_t home);

/* `count` if there is no such node. */
unsigned nodes_find(const struct nodes *nodes, uint64_t id);
