#include "pmu/events/fields.h"

#include "pmu/model/registers.h"

/* Every vendor has the first five rows, and only Intel the rest. */
#define COMMON_FIELDS 5U

static const struct field_row {
    uint64_t bits;
    uint64_t extension; /* more bits, where the core has them */
    char name[12];
    uint32_t extra_msr;
} rows[] = {
    {PERFEVTSEL_EVENT, AMD_PERF_CTL_EVENT_HI, "event", 0},
    {PERFEVTSEL_UMASK, PERFEVTSEL_UMASK2, "umask", 0},
    {PERFEVTSEL_EDGE, 0, "edge", 0},
    {PERFEVTSEL_INV, 0, "inv", 0},
    {PERFEVTSEL_CMASK, 0, "cmask", 0},
    {PERFEVTSEL_PC, 0, "pc", 0},
    {PERFEVTSEL_ANY, 0, "any", 0},
    {PERFEVTSEL_IN_TX, 0, "in_tx", 0},
    {PERFEVTSEL_IN_TXCP, 0, "in_tx_cp", 0},
    {PERFEVTSEL_EQ, 0, "eq", 0},
    {UINT64_MAX, 0, "offcore_rsp", MSR_OFFCORE_RSP_0},
    {UINT64_MAX, 0, "snoop_rsp", MSR_SNOOP_RSP_0},
    {0xFFFF, 0, "ldlat", MSR_PEBS_LD_LAT},
    {0xFFFFFF, 0, "frontend", MSR_PEBS_FRONTEND},
};

bool field_at(unsigned index, const struct pmu *pmu, struct field *field)
{
    if (index >= (pmu->cpu.vendor == VENDOR_INTEL ? LENGTH(rows) : COMMON_FIELDS))
        return false;
    const struct field_row *row = &rows[index];
    bool extended = (pmu->config_bits & row->extension) == row->extension;
    *field = (struct field){row->name, row->bits | (extended ? row->extension : 0), row->extra_msr};
    return true;
}

uint64_t field_deposit(uint64_t value, uint64_t bits)
{
    uint64_t spread = 0;
    for_each_bit (bit, bits) {
        spread |= (value & 1) << bit;
        value >>= 1;
    }
    return spread;
}
