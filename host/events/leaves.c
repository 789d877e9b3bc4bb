#include "host/events/leaves.h"

#include <stddef.h>

bool leaves_add(struct leaves *leaves, uint32_t leaf, uint32_t subleaf, struct cpuid_leaf value)
{
    if (leaves->count == MAX_LEAVES)
        return false;
    leaves->entries[leaves->count++] = (struct leaf_entry){leaf, subleaf, value};
    return true;
}

const struct cpuid_leaf *leaves_find(const struct leaves *leaves, uint32_t leaf, uint32_t subleaf)
{
    for (unsigned i = 0; i < leaves->count; i++)
        if (leaves->entries[i].leaf == leaf && leaves->entries[i].subleaf == subleaf)
            return &leaves->entries[i].value;
    return NULL;
}

static struct cpuid_leaf read_leaf(const void *leaves, uint32_t leaf, uint32_t subleaf)
{
    const struct cpuid_leaf *value = leaves_find(leaves, leaf, subleaf);
    return value ? *value : (struct cpuid_leaf){0};
}

void leaves_identify(const struct leaves *leaves, struct pmu *pmu)
{
    pmu_identify(pmu, &(struct cpuid_source){.read = read_leaf, .context = leaves});
}
