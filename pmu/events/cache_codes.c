#include "pmu/events/cache_codes.h"

#include "lib/base/bits.h"
#include "pmu/events/extra_registers.h"
#include "pmu/model/registers.h"

/* With edge detection, which the table has no room for, it counts the walks. */
#define SILVERMONT_WALK_CYCLES 0x0205

/* The columns are those of enum cache_measure; 0 means that the core cannot count it. */
static const struct codes {
    struct core_range cores;
    uint8_t cache;
    uint16_t config[CACHE_MEASURES];
} codes[] = {
    {CORES(MEROM, PENRYN), CACHE_L1D, {0x0F40, 0x0140, 0x0F41, 0x0141, 0x104E}},
    {CORES(NEHALEM, WESTMERE), CACHE_L1D, {0x010B, 0x0151, 0x020B, 0x0251, 0x014E, 0x024E}},
    {CORES(SANDY_BRIDGE_EP, IVY_BRIDGE_EP), CACHE_L1D, {0xF1D0, 0x0151, 0xF2D0, 0x0851, 0, 0x024E}},
    {CORES(HASWELL, ICE_LAKE), CACHE_L1D, {0x81D0, 0x0151, 0x82D0}},
    {CORES(GOLDEN_COVE, LAST_BIG), CACHE_L1D, {0x81D0, 0xE124, 0x82D0}},
    {ONLY(BONNELL), CACHE_L1D, {0x2140, 0, 0x2240}},
    {CORES(KNIGHTS_LANDING, SILVERMONT), CACHE_L1D, {0, 0x0104}},
    {CORES(GOLDMONT, LAST_ATOM), CACHE_L1D, {0x81D0, 0, 0x82D0}},
    {CORES(K8, BULLDOZER), CACHE_L1D, {0x0040, 0x0141, 0, 0, 0x0267, 0x0167}},
    {CORES(ZEN1, LAST_ZEN), CACHE_L1D, {0x0040, 0xC860, 0, 0, 0xFF5A}},
    {ONLY(ZX_D), CACHE_L1D, {0x0042, 0x0538, 0x0043, 0x0562}},
    {ONLY(ZX_E), CACHE_L1D, {0x0568, 0x054B, 0x0669, 0x0562}},

    {CORES(MEROM, PENRYN), CACHE_L1I, {0x0080, 0x0081}},
    {CORES(NEHALEM, WESTMERE), CACHE_L1I, {0x0380, 0x0280}},
    {CORES(SANDY_BRIDGE_EP, BROADWELL), CACHE_L1I, {0, 0x0280}},
    {CORES(SKYLAKE, ICE_LAKE), CACHE_L1I, {0, 0x0283}},
    {CORES(GOLDEN_COVE, LAST_BIG), CACHE_L1I, {0, 0xE424}},
    {CORES(BONNELL, LAST_ATOM), CACHE_L1I, {0x0380, 0x0280}},
    {CORES(K8, BULLDOZER), CACHE_L1I, {0x0080, 0x0081, 0, 0, 0x014B}},
    {CORES(ZEN1, LAST_ZEN), CACHE_L1I, {0x0080, 0x0081}},
    {CORES(ZX_D, ZX_E), CACHE_L1I, {0x0300, 0x0301, 0, 0, 0x030A, 0x030B}},

    {CORES(MEROM, PENRYN), CACHE_LLC, {0x4F29, 0x4129, 0x4F2A, 0x412A}},
    {ONLY(BONNELL), CACHE_LLC, {0x4F29, 0x4129, 0x4F2A, 0x412A}},
    {CORES(K8, BULLDOZER), CACHE_LLC, {0x037D, 0x037E, 0x017F}},

    {CORES(MEROM, PENRYN), CACHE_DTLB, {0x0F40, 0x0208, 0x0F41, 0x0808}},
    {ONLY(NEHALEM), CACHE_DTLB, {0x0F40, 0x0108, 0x0F41, 0x010C}},
    {ONLY(WESTMERE), CACHE_DTLB, {0x010B, 0x0108, 0x020B, 0x010C}},
    {CORES(IVY_BRIDGE, IVY_BRIDGE_EP), CACHE_DTLB, {0x81D0, 0x8108, 0x82D0, 0x0149}},
    {CORES(SANDY_BRIDGE_EP, BROADWELL), CACHE_DTLB, {0x81D0, 0x0108, 0x82D0, 0x0149}},
    {CORES(SKYLAKE, ICE_LAKE), CACHE_DTLB, {0x81D0, 0x0E08, 0x82D0, 0x0E49}},
    {CORES(GOLDEN_COVE, LAST_BIG), CACHE_DTLB, {0x81D0, 0x0E12, 0x82D0, 0x0E13}},
    {ONLY(BONNELL), CACHE_DTLB, {0x2140, 0x0508, 0x2240, 0x0608}},
    {CORES(KNIGHTS_LANDING, SILVERMONT), CACHE_DTLB, {0, 0x0804}},
    {ONLY(GOLDMONT), CACHE_DTLB, {0x81D0, 0, 0x82D0}},
    {CORES(GOLDMONT_PLUS, LAST_ATOM), CACHE_DTLB, {0x81D0, 0x0E08, 0x82D0, 0x0E49}},
    {CORES(K8, BULLDOZER), CACHE_DTLB, {0x0040, 0x0746}},
    {CORES(ZEN1, LAST_ZEN), CACHE_DTLB, {0xFF45, 0xF045}},
    {ONLY(ZX_D), CACHE_DTLB, {0x0042, 0x052C, 0x0043, 0x0530, 0x0564, 0x0565}},
    {ONLY(ZX_E), CACHE_DTLB, {0x0568, 0x052C, 0x0669, 0x0530, 0x0564, 0x0565}},

    {CORES(MEROM, PENRYN), CACHE_ITLB, {0x00C0, 0x1282}},
    {ONLY(NEHALEM), CACHE_ITLB, {0x01C0, 0x20C8}},
    {ONLY(WESTMERE), CACHE_ITLB, {0x01C0, 0x0185}},
    {CORES(SANDY_BRIDGE_EP, IVY_BRIDGE_EP), CACHE_ITLB, {0x1085, 0x0185}},
    {CORES(HASWELL, BROADWELL), CACHE_ITLB, {0x6085, 0x0185}},
    {ONLY(SKYLAKE), CACHE_ITLB, {0x2085, 0x0E85}},
    {ONLY(ICE_LAKE), CACHE_ITLB, {0, 0x0E85}},
    {CORES(GOLDEN_COVE, LAST_BIG), CACHE_ITLB, {0, 0x0E11}},
    {ONLY(BONNELL), CACHE_ITLB, {0x00C0, 0x0282}},
    {CORES(KNIGHTS_LANDING, SILVERMONT), CACHE_ITLB, {0x00C0, SILVERMONT_WALK_CYCLES}},
    {CORES(GOLDMONT, GOLDMONT_PLUS), CACHE_ITLB, {0x00C0, 0x0481}},
    {CORES(TREMONT, LAST_ATOM), CACHE_ITLB, {0, 0x0481}},
    {CORES(K8, BULLDOZER), CACHE_ITLB, {0x0080, 0x0385}},
    {CORES(ZEN1, LAST_ZEN), CACHE_ITLB, {0x0084, 0xFF85}},
    {CORES(ZX_D, ZX_E), CACHE_ITLB, {0x00C0, 0x0534}},

    {CORES(NEHALEM, WESTMERE), CACHE_BRANCH, {0x00C4, 0x03E8}},
    {CORES(GOLDEN_COVE, LAST_BIG), CACHE_BRANCH, {0x04C4, 0x04C5}},
    {CORES(MEROM, LAST_ATOM), CACHE_BRANCH, {0x00C4, 0x00C5}},
    {CORES(K8, LAST_ZEN), CACHE_BRANCH, {0x00C2, 0x00C3}},
    {ONLY(ZX_D), CACHE_BRANCH, {0x0700, 0x0709}},
    {ONLY(ZX_E), CACHE_BRANCH, {0x0028, 0x0029}},

    {CORES(K8, BULLDOZER), CACHE_NODE, {0xB8E9, 0x98E9}},
};

/* These are the core's offcore response event, with a filter. */
static const struct __attribute__((packed)) filters {
    struct core_range cores;
    uint8_t cache;
    struct __attribute__((packed)) {
        uint64_t bits : 40; /* for the size of the library */
    } filter[CACHE_MEASURES];
} filters[] = {
    {CORES(NEHALEM, WESTMERE), CACHE_LLC, {{0xF701}, {0xF001}, {0xF70A}, {0xF00A}, {0xF730}, {0xF030}}},
    /* The servers' filters less the remote suppliers, which are reserved bits on a client. */
    {CORES(SANDY_BRIDGE, IVY_BRIDGE),
     CACHE_LLC,
     {{0x10081}, {0x3F80400081}, {0x10102}, {0x3F80400102}, {0x10030}, {0x3F80400030}}},
    {CORES(SANDY_BRIDGE_EP, IVY_BRIDGE_EP),
     CACHE_LLC,
     {{0x10081}, {0x3FFFC00081}, {0x10102}, {0x3FFFC00102}, {0x10030}, {0x3FFFC00030}}},
    {ONLY(HASWELL), CACHE_LLC, {{0x10001}, {0x3FB8400001}, {0x10002}, {0x3FB8400002}}},
    {ONLY(BROADWELL), CACHE_LLC, {{0x10001}, {0x1FBC000001}, {0x10002}, {0x1FBC000002}}},
    {CORES(SKYLAKE, ICE_LAKE), CACHE_LLC, {{0x3FC0010001}, {0x3FFC020001}, {0x3FC0010002}, {0x3FFC020002}}},
    {CORES(GOLDEN_COVE, LAST_BIG), CACHE_LLC, {{0x10001}, {0x3FBFC00001}, {0x3F3FFC0002}, {0x3F3FC00002}}},
    {ONLY(KNIGHTS_LANDING),
     CACHE_LLC,
     {{0x10001}, {0}, {0x10002}, {0x3F81F80002}, {0x10030}, {0x3F81F80030}}},
    {ONLY(SILVERMONT), CACHE_LLC, {{0x10001}, {0}, {0x10002}, {0x3680000002}, {0x10030}, {0x3680000030}}},
    {ONLY(GOLDMONT),
     CACHE_LLC,
     {{0x10001}, {0x3600000001}, {0x10002}, {0x3600000002}, {0x10030}, {0x3600000030}}},
    {ONLY(GOLDMONT_PLUS), CACHE_LLC, {{0x10001}, {0x3600000001}, {0x10002}, {0x3600000002}}},
    {CORES(TREMONT, LAST_ATOM), CACHE_LLC, {{0x10001}, {0x3F04000001}, {0x10002}, {0x3F04000002}}},

    {CORES(NEHALEM, WESTMERE), CACHE_NODE, {{0x7001}, {0x2001}, {0x700A}, {0x200A}, {0x7030}, {0x2030}}},
    {CORES(SANDY_BRIDGE, IVY_BRIDGE), CACHE_NODE, {{0x1F80400081}, {0}, {0x1F80400102}, {0}, {0x1F80400030}}},
    {CORES(SANDY_BRIDGE_EP, IVY_BRIDGE_EP),
     CACHE_NODE,
     {{0x1FFFC00081}, {0x1FFF800081}, {0x1FFFC00102}, {0x1FFF800102}, {0x1FFFC00030}, {0x1FFF800030}}},
    {ONLY(HASWELL), CACHE_NODE, {{0x1F80400001}, {0x1FB8000001}, {0x1F80400002}, {0x1FB8000002}}},
    {ONLY(BROADWELL), CACHE_NODE, {{0x1F84000001}, {0x1FB8000001}, {0x1F84000002}, {0x1FB8000002}}},
    {CORES(SKYLAKE, ICE_LAKE), CACHE_NODE, {{0x1FC4000001}, {0x1FF8000001}, {0x1FC4000002}, {0x1FF8000002}}},
    {CORES(GOLDEN_COVE, LAST_BIG), CACHE_NODE, {{0x10C000001}, {0x3FB3000001}}},
};

static const uint8_t roles[CACHE_COUNT][CACHE_MEASURES] = {
    [CACHE_L1D] = {ROLE_L1D_LOADS, ROLE_L1D_LOAD_MISSES},
    [CACHE_L1I] = {ROLE_L1I_LOADS, ROLE_L1I_LOAD_MISSES},
    [CACHE_LLC] = {ROLE_LLC_LOADS, ROLE_LLC_LOAD_MISSES},
    [CACHE_DTLB] = {ROLE_DTLB_LOADS, ROLE_DTLB_LOAD_MISSES},
    [CACHE_ITLB] = {ROLE_ITLB_LOADS, ROLE_ITLB_LOAD_MISSES},
};

static uint64_t config_of(unsigned cache, unsigned measure, enum core core)
{
    for (const struct codes *row = codes; row < codes + LENGTH(codes); row++)
        if (row->cache == cache && core_within(core, row->cores))
            return row->config[measure] |
                   (row->config[measure] == SILVERMONT_WALK_CYCLES ? PERFEVTSEL_EDGE : 0);
    return 0;
}

static uint64_t filter_of(unsigned cache, unsigned measure, enum core core)
{
    for (const struct filters *row = filters; row < filters + LENGTH(filters); row++)
        if (row->cache == cache && core_within(core, row->cores))
            return row->filter[measure].bits;
    return 0;
}

struct encoding cache_event_encode(unsigned number, const struct pmu *pmu)
{
    unsigned cache = number / CACHE_MEASURES, measure = number % CACHE_MEASURES;
    struct encoding encoding = {.config1 = filter_of(cache, measure, pmu->core),
                                .role = roles[cache][measure]};
    encoding.config = encoding.config1 ? offcore_code(pmu, 0) : config_of(cache, measure, pmu->core);
    if (!encoding.config)
        encoding.unsupported = NO_SUCH_EVENT;
    return encoding;
}
