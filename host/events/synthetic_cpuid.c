#include "host/events/synthetic_cpuid.h"

#include <string.h>

#include "arch/x86/core/cpuid_bits.h"
#include "host/events/leaves.h"
#include "lib/base/bits.h"
#include "pmu/events/tables.h"

#define FIRST_PERFMON_MODEL 0x0EU
#define ARROW_LAKE_H        0xC5U

/* What CPUID says on each core, with Hyper-Threading on, as on most machines. */
static const struct core_cpuid {
    struct core_range cores;
    uint8_t version, counters, width, fixed_mask, native_model;
    uint16_t events; /* the architectural ones that it has */
} usual_cpuid[] = {
    {ONLY(UNKNOWN), 5, 8, 48, 0x7, 0, 0x7F},
    {ONLY(YONAH), 1, 2, 40, 0, 0, 0x7F},
    {CORES(MEROM, PENRYN), 2, 2, 40, 0x7, 0, 0x7F},
    {CORES(NEHALEM, BROADWELL), 3, 4, 48, 0x7, 0, 0x7F},
    {ONLY(SKYLAKE), 4, 4, 48, 0x7, 0, 0x7F},
    {ONLY(ICE_LAKE), 5, 8, 48, 0xF, 0, 0xFF},
    {ONLY(GOLDEN_COVE), 5, 8, 48, 0xF, 1, 0xFF},
    {ONLY(REDWOOD_COVE), 5, 8, 48, 0xF, 2, 0xDFF},
    {ONLY(LION_COVE), 6, 10, 48, 0xF, 3, 0x1DFF},
    {ONLY(COUGAR_COVE), 6, 10, 48, 0xF, 4, 0x1DFF},
    {ONLY(COYOTE_COVE), 6, 8, 48, 0xF, 5, 0x1DFF},
    {CORES(BONNELL, SILVERMONT), 3, 2, 40, 0x7, 0, 0x7F},
    {CORES(GOLDMONT, GOLDMONT_PLUS), 4, 4, 48, 0x7, 0, 0x7F},
    {ONLY(TREMONT), 5, 4, 48, 0x7, 0, 0x7F},
    {ONLY(GRACEMONT), 5, 6, 48, 0x7, 1, 0x7F},
    {ONLY(CRESTMONT), 5, 8, 48, 0x7, 2, 0x7F},
    {ONLY(SKYMONT), 6, 8, 48, 0x77, 3, 0x1F7F},
    {ONLY(DARKMONT), 6, 8, 48, 0x77, 4, 0x1F7F},
    {ONLY(ARCTIC_WOLF), 6, 8, 48, 0x77, 5, 0x1F7F},
    {ONLY(ZX_C), 2, 2, 40, 0x7, 0, 0x3F},
    {CORES(UNKNOWN_ZHAOXIN, ZX_E), 2, 4, 48, 0x7, 0, 0x7F},
};

static enum core core_of(struct cpu_id cpu, enum core_type type)
{
    struct pmu pmu = {.cpu = cpu};
    pmu.cpu.core_type = type;
    core_recognise(&pmu);
    return pmu.core;
}

static struct core_cpuid usual_cpuid_of(const struct cpu_id *cpu, enum core core)
{
    bool too_old = cpu->family < 6 || (cpu->family == 6 && cpu->model < FIRST_PERFMON_MODEL);
    /* An unknown hybrid, or a family above 0xF, is newer than Panther Lake, so assume that one's counters. */
    enum core recent = cpu->core_type == CORE_TYPE_ATOM ? CORE_DARKMONT : CORE_COUGAR_COVE;
    enum core like = core == CORE_UNKNOWN && (cpu->hybrid || cpu->family > 0xF) ? recent : core;
    for (const struct core_cpuid *row = usual_cpuid; !too_old && row < usual_cpuid + LENGTH(usual_cpuid);
         row++)
        if (core_within(like, row->cores))
            return *row;
    return (struct core_cpuid){0};
}

static void add_identity(struct leaves *leaves, const struct cpu_id *cpu)
{
    uint32_t name[3];
    memcpy(name, cpu->vendor_name, sizeof name);
    leaves_add(leaves, LEAF_VENDOR, 0, (struct cpuid_leaf){LEAF_PERFMON_EXT, name[0], name[2], name[1]});

    uint32_t family = (uint32_t)min_u64(cpu->family, 0xF);
    uint32_t signature = (cpu->family - family) << 20 | bit_field(cpu->model, 7, 4) << 16 | family << 8 |
                         bit_field(cpu->model, 3, 0) << 4 | cpu->stepping;
    leaves_add(leaves, LEAF_SIGNATURE, 0, (struct cpuid_leaf){.eax = signature, .ecx = SIGNATURE_ECX_PDCM});
}

static void add_amd_leaves(struct leaves *leaves, enum core core)
{
    leaves_add(leaves, LEAF_EXTENDED, 0, (struct cpuid_leaf){.eax = LEAF_AMD_PERFMON});
    if (core >= CORE_BULLDOZER)
        leaves_add(leaves, LEAF_AMD_FEATURES, 0, (struct cpuid_leaf){.ecx = AMD_FEATURES_ECX_PERFCTR_CORE});
    if (core >= CORE_ZEN4)
        leaves_add(leaves, LEAF_AMD_PERFMON, 0, (struct cpuid_leaf){.eax = AMD_PERFMON_EAX_V2, .ebx = 6});
}

static void add_arch_leaves(struct leaves *leaves, const struct cpu_id *cpu, enum core core)
{
    struct core_cpuid has = usual_cpuid_of(cpu, core);
    bool has_tsx = !cpu->hybrid && core_within(core, (struct core_range)CORES(HASWELL, LAST_BIG));
    uint32_t version = cpu->model == ARROW_LAKE_H && cpu->hybrid ? 5 : has.version;
    struct cpuid_leaf features = {
        .eax = 1, .ebx = has_tsx ? FEATURES_EBX_RTM : 0, .edx = cpu->hybrid ? FEATURES_EDX_HYBRID : 0};
    struct cpuid_leaf perfmon = {
        .eax = 16U << 24 | (uint32_t)has.width << 16 | (uint32_t)has.counters << 8 | version,
        .ebx = ~(uint32_t)has.events,
        .ecx = has.fixed_mask,
        .edx = (version >= 5 ? PERFMON_EDX_ANYTHREAD_DEPRECATED : 0) | (uint32_t)has.width << 5,
    };
    leaves_add(leaves, LEAF_FEATURES, 0, features);
    leaves_add(leaves, LEAF_PERFMON, 0, perfmon);
    if (cpu->hybrid)
        leaves_add(leaves, LEAF_CORE_TYPE, 0,
                   (struct cpuid_leaf){.eax = cpu->core_type << 24 | has.native_model});
    if (has.version >= 6) {
        leaves_add(leaves, LEAF_FEATURES, 1, (struct cpuid_leaf){.eax = FEATURES1_EAX_PERFMON_EXT});
        leaves_add(leaves, LEAF_PERFMON_EXT, 0,
                   (struct cpuid_leaf){.ebx = PERFMON_EXT_EBX_UMASK2 | PERFMON_EXT_EBX_EQ});
    }
}

static void synthesize(struct pmu *pmu, struct cpu_id cpu, enum core_type type, enum core core)
{
    struct leaves leaves = {.count = 0};
    cpu.core_type = type;
    add_identity(&leaves, &cpu);
    if (cpu_is_amd_like(&cpu))
        add_amd_leaves(&leaves, core);
    else
        add_arch_leaves(&leaves, &cpu, core);
    leaves_identify(&leaves, pmu);
}

unsigned synthetic_pmus(struct cpu_id cpu, struct pmu pmus[MAX_CORE_TYPES])
{
    enum core big = core_of(cpu, CORE_TYPE_CORE), small = core_of(cpu, CORE_TYPE_ATOM);
    cpu.hybrid = small != big && small != CORE_UNKNOWN;
    unsigned count = 0;
    synthesize(&pmus[count++], cpu, CORE_TYPE_CORE, big);
    if (cpu.hybrid)
        synthesize(&pmus[count++], cpu, CORE_TYPE_ATOM, small);
    if (cpu.hybrid && cpu.model == ARROW_LAKE_H)
        synthesize(&pmus[count++], cpu, CORE_TYPE_ATOM, CORE_CRESTMONT);
    return count;
}

/* Native model 0, which stands for any, comes first. Then come the others, from the newest down. */
static unsigned add_cores_of_type(struct pmu *pmus, unsigned count, struct cpu_id cpu, enum core_type type,
                                  struct event_tables tables)
{
    cpu.core_type = type;
    for (unsigned rank = UINT8_MAX + 1; rank && count < MAX_CORE_TYPES; rank--) {
        cpu.native_model = (uint8_t)rank;
        if (!vendor_tables_name_core(tables, &cpu))
            continue;
        synthesize(&pmus[count], cpu, type, CORE_UNKNOWN);
        pmus[count++].cpu.native_model = cpu.native_model;
    }
    return count;
}

unsigned synthetic_pmus_from_tables(struct pmu pmus[MAX_CORE_TYPES], unsigned count,
                                    struct event_tables tables)
{
    if (pmus[0].core != CORE_UNKNOWN)
        return count;
    struct pmu found[MAX_CORE_TYPES];
    struct cpu_id cpu = pmus[0].cpu;
    cpu.hybrid = true;
    unsigned big = add_cores_of_type(found, 0, cpu, CORE_TYPE_CORE, tables);
    unsigned all = add_cores_of_type(found, big, cpu, CORE_TYPE_ATOM, tables);
    memcpy(pmus, found, all * sizeof *found);
    return all ? all : count;
}
