#include "lab/verify/caches.h"

#include "arch/x86/core/access.h"
#include "arch/x86/core/cpuid_bits.h"
#include "lib/base/bits.h"

#define LEAF_CACHES     4U
#define LEAF_AMD_L1     0x80000005U
#define LEAF_AMD_L2_L3  0x80000006U
#define LEAF_AMD_CACHES 0x8000001DU

#define FEATURE_TOPOLOGY BIT64(22) /* there is LEAF_AMD_CACHES */
#define TYPE_NO_MORE     0U
#define TYPE_INSTRUCTION 2U
#define MAX_SUBLEAVES    16U

static bool has_leaf(uint32_t leaf)
{
    return cpuid_read(leaf & LEAF_EXTENDED, 0).eax >= leaf;
}

/* Intel SDM vol. 2A, CPUID, "Deterministic Cache Parameters Leaf". AMD's has the same layout. */
static struct caches enumerate(uint32_t leaf)
{
    struct caches caches = {0};
    for (uint32_t subleaf = 0; has_leaf(leaf) && subleaf < MAX_SUBLEAVES; subleaf++) {
        struct cpuid_leaf cache = cpuid_read(leaf, subleaf);
        uint32_t type = bit_field(cache.eax, 4, 0), level = bit_field(cache.eax, 7, 5);
        uint64_t ways = bit_field(cache.ebx, 31, 22) + 1, partitions = bit_field(cache.ebx, 21, 12) + 1;
        uint64_t line_bytes = bit_field(cache.ebx, 11, 0) + 1, sets = (uint64_t)cache.ecx + 1;
        if (type == TYPE_NO_MORE)
            break;
        if (type != TYPE_INSTRUCTION && level && level <= CACHE_LEVELS)
            caches.bytes[level] = ways * partitions * line_bytes * sets;
    }
    return caches;
}

struct caches caches_of(const struct cpu_id *cpu)
{
    if (!cpu_is_amd_like(cpu))
        return enumerate(LEAF_CACHES);
    /* The older leaves give the L3 of the whole package, of which a Zen core can use only a part. */
    if (cpuid_read(LEAF_AMD_FEATURES, 0).ecx & FEATURE_TOPOLOGY)
        return enumerate(LEAF_AMD_CACHES);
    if (!has_leaf(LEAF_AMD_L2_L3))
        return (struct caches){0};
    struct cpuid_leaf outer = cpuid_read(LEAF_AMD_L2_L3, 0);
    return (struct caches){{
        [1] = (uint64_t)bit_field(cpuid_read(LEAF_AMD_L1, 0).ecx, 31, 24) << 10,
        [2] = (uint64_t)bit_field(outer.ecx, 31, 16) << 10,
        [3] = (uint64_t)bit_field(outer.edx, 31, 18) << 19,
    }};
}
