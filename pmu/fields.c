#include "pmu/fields.h"

#include "pmu/registers.h"

/* Only Intel has those that follow these. */
#define COMMON_FIELDS 5U

static const struct row {
    uint64_t bits;
    uint64_t extension; /* more bits, where the core has them */
    char name[12];
    bool in_config1;
} rows[] = {
    {PERFEVTSEL_EVENT, AMD_PERF_CTL_EVENT_HI, "event", false},
    {PERFEVTSEL_UMASK, PERFEVTSEL_UMASK2, "umask", false},
    {PERFEVTSEL_EDGE, 0, "edge", false},
    {PERFEVTSEL_INV, 0, "inv", false},
    {PERFEVTSEL_CMASK, 0, "cmask", false},
    {PERFEVTSEL_PC, 0, "pc", false},
    {PERFEVTSEL_ANY, 0, "any", false},
    {PERFEVTSEL_IN_TX, 0, "in_tx", false},
    {PERFEVTSEL_IN_TXCP, 0, "in_tx_cp", false},
    {PERFEVTSEL_EQ, 0, "eq", false},
    {UINT64_MAX, 0, "offcore_rsp", true},
    {UINT64_MAX, 0, "snoop_rsp", true},
    {0xFFFF, 0, "ldlat", true},
    {0xFFFFFF, 0, "frontend", true},
};

bool field_at(unsigned index, const struct pmu *pmu, struct field *field)
{
    if (index >= (pmu->cpu.vendor == VENDOR_INTEL ? LENGTH(rows) : COMMON_FIELDS))
        return false;
    const struct row *row = &rows[index];
    bool extended = (pmu->config_bits & row->extension) == row->extension;
    *field = (struct field){row->name, row->bits | (extended ? row->extension : 0), row->in_config1};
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
