/*
 * Intel SDM vol. 3B, "Architectural Performance Monitoring"; AMD APM vol. 2, "Performance Monitoring
 * Counters".
 */
#include "tests/unit/fake/pmu.h"

#include <string.h>

#include "lib/base/bits.h"
#include "tests/unit/fake/arch/x86/core/access.h"
#include "tests/unit/support/unit.h"

#define SELECT_OS             BIT64(17)
#define SELECT_INT            BIT64(20)
#define SELECT_EN             BIT64(22)
#define INTEL_SELECT_RESERVED (~UINT64_C(0xFFFFFFFF))
#define AMD_SELECT_RESERVED   (~UINT64_C(0x30FFFD7FFFF))
#define FIXED_OS              BIT64(0)
#define FIXED_PMI             BIT64(3)
#define STATUS_FROZEN         BIT64(59)
#define DEBUGCTL_FREEZE       BIT64(12)
#define LVTPC_OFFSET          0x340U
#define LVTPC_MODE            0x700U
#define LVTPC_NMI             0x400U
#define LVTPC_MASK            0x10000U

#define FAKE_RUN_ADDRESS  0x9000U
#define MAX_NMIS_IN_A_ROW 10000U

const struct fake_model fake_models[] = {
    /* name, vendor, signature, version, general, fixed, width, full-width writes, late unmask */
    {"yonah", FAKE_INTEL, 0x006E8, 1, 2, 0, 40, false, false},
    {"core2", FAKE_INTEL, 0x10676, 2, 2, 3, 40, false, false},
    {"nehalem", FAKE_INTEL, 0x106A5, 3, 4, 3, 48, false, false},
    {"broadwell", FAKE_INTEL, 0x306D4, 3, 4, 3, 48, true, true},
    {"skylake", FAKE_INTEL, 0x506E3, 4, 4, 3, 48, true, true},
    {"gracemont", FAKE_INTEL, 0xB06E0, 5, 6, 3, 48, true, true},
    {"lion-cove", FAKE_INTEL, 0xB06D1, 6, 8, 3, 48, true, true},
    {"zx-c", FAKE_ZX_C, 0x006FE, 2, 3, 3, 40, false, false},
    {"k10", FAKE_AMD, 0x100F42, 0, 4, 0, 48, true, false},
    {"zen2", FAKE_AMD, 0x830F10, 1, 6, 0, 48, true, false},
    {"zen4", FAKE_AMD, 0xA10F11, 2, 6, 0, 48, true, false},
    {0},
};

struct fake_pmu fake = {.nmi_point = FAKE_NEVER};

static struct fake_registers *const registers = &fake.registers;

static bool is_amd(void)
{
    return fake.model.vendor == FAKE_AMD;
}

static bool has_global_control(void)
{
    return fake.model.version >= 2;
}

static uint64_t all_counters(void)
{
    return low_bits(fake.model.general) | low_bits(fake.model.fixed) << FAKE_FIXED;
}

void fake_reset(const char *model)
{
    const struct fake_model *found = fake_models;
    while (found->name && strcmp(found->name, model) != 0)
        found++;
    assert_non_null(found->name);
    fake = (struct fake_pmu){.model = *found, .nmi_point = FAKE_NEVER, .tsc = 1000 * FAKE_TSC_HZ};
    registers->global_control = has_global_control() ? low_bits(found->general) : 0;
    registers->lvtpc = LVTPC_MASK;
}

/* ---- Counting and interrupts ---- */

static uint64_t fixed_field(uint64_t control, unsigned counter)
{
    return control >> 4 * (counter - FAKE_FIXED) & 0xF;
}

static uint64_t event_rate(uint64_t select)
{
    switch (select & 0xFFFF) {
    case 0x00C0:
        return 1;
    case 0x003C:
        return fake.model.vendor == FAKE_INTEL ? 3 : 0;
    case 0x0076:
        return is_amd() ? 3 : 0;
    case 0x0082:
        return fake.model.vendor == FAKE_ZX_C ? 3 : 0;
    case 0x01B7:
        return registers->offcore[0] & 0xFF;
    case 0x01BB:
        return registers->offcore[1] & 0xFF;
    default:
        return bit_field(select, 15, 8);
    }
}

/* Events an instruction, as the counter is set up now. */
static uint64_t rate(unsigned counter)
{
    static const uint64_t fixed_rates[] = {1, 3, 2};
    if (fake.frozen & BIT64(counter) || registers->global_status & STATUS_FROZEN ||
        (has_global_control() && !(registers->global_control & BIT64(counter))))
        return 0;
    if (counter >= FAKE_FIXED)
        return fixed_field(registers->fixed_control, counter) & FIXED_OS ? fixed_rates[counter - FAKE_FIXED]
                                                                         : 0;
    uint64_t select = registers->selects[counter];
    return select & SELECT_EN && select & SELECT_OS ? event_rate(select) : 0;
}

/* A PMI that finds LVTPC masked is lost. Intel masks it on each one, and AMD does not. */
static void overflow(unsigned counter)
{
    if (has_global_control())
        registers->global_status |= BIT64(counter);
    if (!(counter >= FAKE_FIXED ? fixed_field(registers->fixed_control, counter) & FIXED_PMI
                                : registers->selects[counter] & SELECT_INT))
        return;
    if (registers->debug_control & DEBUGCTL_FREEZE && fake.model.version >= 4)
        registers->global_status |= STATUS_FROZEN;
    else if (registers->debug_control & DEBUGCTL_FREEZE)
        registers->global_control = 0;
    if ((registers->lvtpc & (LVTPC_MASK | LVTPC_MODE)) != LVTPC_NMI)
        return;
    registers->lvtpc |= is_amd() ? 0 : LVTPC_MASK;
    if (!fake.pmi_in_flight)
        fake.skid_left = fake.skid;
    fake.pmi_in_flight = true;
}

/* While one is being handled, one more is latched and the rest are lost. */
void fake_send_nmi(void)
{
    fake.pmi_in_flight = false;
    fake.nmi_latched = true;
    for (unsigned in_a_row = 0; fake.nmi_latched && !fake.in_nmi; in_a_row++) {
        if (in_a_row == MAX_NMIS_IN_A_ROW)
            fail_msg("%s never leaves the NMI handler", fake.model.name);
        fake.nmi_latched = false;
        fake.nmis++;
        fake.in_nmi = true;
        fake.nmi_handler();
        fake.in_nmi = false;
    }
}

void fake_run(uint64_t instructions)
{
    uint64_t mask = low_bits(fake.model.width);
    while (instructions) {
        uint64_t step = fake.pmi_in_flight ? min_u64(instructions, fake.skid_left) : instructions;
        uint64_t rates[2 * FAKE_FIXED];
        for_each_bit (counter, all_counters()) {
            rates[counter] = rate(counter);
            if (rates[counter])
                step = min_u64(step, (mask - registers->counters[counter]) / rates[counter] + 1);
        }
        instructions -= step;
        fake.tsc += step;
        fake.skid_left -= fake.pmi_in_flight ? step : 0;
        for_each_bit (counter, all_counters()) {
            uint64_t sum = registers->counters[counter] + step * rates[counter];
            registers->counters[counter] = sum & mask;
            if (sum > mask)
                overflow(counter);
        }
        if (fake.pmi_in_flight && !fake.skid_left)
            fake_send_nmi();
    }
}

static void injection_point(void)
{
    if (!fake.in_nmi && fake.points++ == fake.nmi_point)
        fake_send_nmi();
}

/* The compiler calls this in each basic block of what is built with -fsanitize-coverage=trace-pc. */
void __sanitizer_cov_trace_pc(void);
void __sanitizer_cov_trace_pc(void)
{
    injection_point();
}

static void begin_instruction(void)
{
    injection_point();
    fake_run(fake.in_nmi && fake.free_handlers ? 0 : fake.access_cost);
}

static void begin_access(void)
{
    fake.accesses++;
    fake.tsc += fake.access_ticks;
    begin_instruction();
}

/* ---- Registers ---- */

enum write_rule {
    WRITE_PLAIN,
    WRITE_SIGN_EXTENDS,
    WRITE_TRUNCATES,
    WRITE_CLEARS,
    WRITE_FAULTS,
};

struct msr {
    uint64_t *value; /* NULL if there is no such register */
    uint64_t reserved;
    enum write_rule rule;
};

/* Whether `address` is in a bank of `count` registers, and if so which. */
static bool in_bank(uint32_t address, uint32_t first, uint32_t stride, unsigned count, unsigned *index)
{
    *index = (address - first) / stride;
    return (address - first) % stride == 0 && *index < count;
}

static struct msr find_amd_msr(uint32_t address)
{
    unsigned extended = fake.model.version ? fake.model.general : 0, i;
    if (in_bank(address, 0xC0010000, 1, 4, &i) || in_bank(address, 0xC0010200, 2, extended, &i))
        return (struct msr){&registers->selects[i], AMD_SELECT_RESERVED, WRITE_PLAIN};
    if (in_bank(address, 0xC0010004, 1, 4, &i) || in_bank(address, 0xC0010201, 2, extended, &i))
        return (struct msr){&registers->counters[i], 0, WRITE_TRUNCATES};
    if (!has_global_control())
        return (struct msr){0};
    switch (address) {
    case 0xC0000300:
        return (struct msr){&registers->global_status, 0, WRITE_FAULTS};
    case 0xC0000301:
        return (struct msr){&registers->global_control, ~all_counters(), WRITE_PLAIN};
    case 0xC0000302:
        return (struct msr){&registers->global_status, ~all_counters(), WRITE_CLEARS};
    default:
        return (struct msr){0};
    }
}

static struct msr find_intel_control(uint32_t address)
{
    static uint64_t capabilities = BIT64(13);
    const struct fake_model *model = &fake.model;
    uint64_t clearable = all_counters() | BIT64(62) | BIT64(63) | (model->version >= 4 ? STATUS_FROZEN : 0);
    bool has_offcore = model->vendor == FAKE_INTEL && model->version >= 3 && !fake.hypervisor;
    unsigned i;

    if (has_offcore && in_bank(address, 0x1A6, 1, model->signature == 0x106A5 ? 1 : 2, &i))
        return (struct msr){&registers->offcore[i], 0, WRITE_PLAIN};
    if (address == 0x1D9)
        return (struct msr){&registers->debug_control, ~UINT64_C(0xFFC3), WRITE_PLAIN};
    if (address == 0x345 && model->full_width_writes)
        return (struct msr){&capabilities, 0, WRITE_FAULTS};
    if (!has_global_control())
        return (struct msr){0};
    switch (address) {
    case 0x38D:
        return (struct msr){&registers->fixed_control, ~low_bits(4 * model->fixed), WRITE_PLAIN};
    case 0x38E:
        return (struct msr){&registers->global_status, 0, WRITE_FAULTS};
    case 0x38F:
        return (struct msr){&registers->global_control, ~all_counters(), WRITE_PLAIN};
    case 0x390:
        return (struct msr){&registers->global_status, ~clearable, WRITE_CLEARS};
    default:
        return (struct msr){0};
    }
}

static struct msr find_intel_msr(uint32_t address)
{
    const struct fake_model *model = &fake.model;
    uint64_t too_wide = ~low_bits(model->width);
    bool v6 = model->version >= 6;
    unsigned i;

    if (in_bank(address, 0x186, 1, model->general, &i) ||
        (v6 && in_bank(address, 0x1901, 4, model->general, &i)))
        return (struct msr){&registers->selects[i], INTEL_SELECT_RESERVED, WRITE_PLAIN};
    if (in_bank(address, 0xC1, 1, model->general, &i))
        return (struct msr){&registers->counters[i], 0, WRITE_SIGN_EXTENDS};
    if ((model->full_width_writes && in_bank(address, 0x4C1, 1, model->general, &i)) ||
        (v6 && in_bank(address, 0x1900, 4, model->general, &i)))
        return (struct msr){&registers->counters[i], too_wide, WRITE_PLAIN};
    if (in_bank(address, 0x309, 1, model->fixed, &i) || (v6 && in_bank(address, 0x1980, 4, model->fixed, &i)))
        return (struct msr){&registers->counters[FAKE_FIXED + i], too_wide, WRITE_PLAIN};
    return find_intel_control(address);
}

static struct msr find_msr(uint32_t address)
{
    return is_amd() ? find_amd_msr(address) : find_intel_msr(address);
}

static void store(struct msr msr, uint64_t value)
{
    uint64_t mask = low_bits(fake.model.width);
    if (msr.rule == WRITE_SIGN_EXTENDS)
        value = (uint64_t)(int32_t)value & mask;
    else if (msr.rule == WRITE_TRUNCATES)
        value &= mask;
    else if (msr.rule == WRITE_CLEARS && fake.model.vendor == FAKE_ZX_C)
        value = *msr.value & ~(value & (registers->global_control | ~all_counters()));
    else if (msr.rule == WRITE_CLEARS)
        value = *msr.value & ~(value & ~fake.stuck_status);
    *msr.value = value;
}

static void check_owned_counters(const struct fake_registers *before, uint32_t address)
{
    for_each_bit (counter, fake.owned) {
        uint64_t shared = (before->global_control ^ registers->global_control) |
                          (before->global_status ^ registers->global_status);
        bool control = counter >= FAKE_FIXED
                           ? fixed_field(before->fixed_control ^ registers->fixed_control, counter) != 0
                           : before->selects[counter] != registers->selects[counter];
        if (control || shared & BIT64(counter) || before->counters[counter] != registers->counters[counter])
            fail_msg("%s: a write to MSR %#x changed counter %u, which is the firmware's", fake.model.name,
                     address, counter);
    }
}

bool msr_try_write(uint32_t address, uint64_t value)
{
    begin_access();
    struct msr msr = find_msr(address);
    bool accepted = msr.value && msr.rule != WRITE_FAULTS && !(value & msr.reserved) &&
                    !(fake.refuses && fake.refuses(address, value));
    if (accepted && !fake.ignores_writes) {
        struct fake_registers before = *registers;
        store(msr, value);
        check_owned_counters(&before, address);
    }
    fake.refusals += !accepted;
    injection_point();
    return accepted;
}

bool msr_try_read(uint32_t address, uint64_t *value)
{
    begin_access();
    struct msr msr = find_msr(address);
    if (msr.value)
        *value = msr.rule == WRITE_CLEARS ? 0 : *msr.value;
    fake.refusals += !msr.value;
    injection_point();
    return msr.value;
}

void msr_write(uint32_t address, uint64_t value)
{
    if (!msr_try_write(address, value))
        fail_msg("%s: #GP on writing %#lx to MSR %#x", fake.model.name, value, address);
}

uint64_t msr_read(uint32_t address)
{
    uint64_t value = 0;
    if (!msr_try_read(address, &value))
        fail_msg("%s: #GP on reading MSR %#x", fake.model.name, address);
    return value;
}

uint64_t pmc_read(uint32_t index)
{
    unsigned counter, number;
    if (in_bank(index, 0x40000000, 1, fake.model.fixed, &number))
        counter = FAKE_FIXED + number;
    else if (!in_bank(index, 0, 1, fake.model.general, &counter))
        fail_msg("%s: #GP on RDPMC %#x", fake.model.name, index);
    begin_access();
    uint64_t value = registers->counters[counter];
    injection_point();
    return value;
}

struct straight_run pmc_read_around_run(uint32_t index)
{
    struct straight_run run = {.address = FAKE_RUN_ADDRESS, .before = (uint32_t)pmc_read(index)};
    for (unsigned done = 1; done < STRAIGHT_RUN_INSTRUCTIONS; done++) {
        fake.run_ip = run.address + STRAIGHT_RUN_STEP_BYTES * (uintptr_t)done;
        fake_run(1);
    }
    fake.run_ip = 0;
    fake_run(1 - min_u64(fake.access_cost, 1));
    run.after = (uint32_t)pmc_read(index);
    return run;
}

uint64_t tsc_read(void)
{
    begin_instruction();
    uint64_t now = ++fake.tsc;
    injection_point();
    return now;
}

uint32_t fake_apic_read(void *context, uint32_t offset)
{
    (void)context;
    assert_int_equal(offset, LVTPC_OFFSET);
    begin_access();
    return (uint32_t)registers->lvtpc;
}

void fake_apic_write(void *context, uint32_t offset, uint32_t value)
{
    (void)context;
    assert_int_equal(offset, LVTPC_OFFSET);
    begin_access();
    bool unmasks = registers->lvtpc & ~value & LVTPC_MASK;
    registers->lvtpc = value;
    if (unmasks && fake.in_nmi && fake.model.needs_late_unmask && registers->global_status & all_counters()) {
        fake.spurious_nmis++;
        fake_send_nmi();
    }
    injection_point();
}

/* ---- CPUID ---- */

static struct cpuid_leaf vendor_leaf(uint32_t maximum)
{
    static const char *const names[] = {
        [FAKE_INTEL] = "GenuineIntel", [FAKE_ZX_C] = "CentaurHauls", [FAKE_AMD] = "AuthenticAMD"};
    uint32_t name[3];
    memcpy(name, names[fake.model.vendor], sizeof name);
    return (struct cpuid_leaf){maximum, name[0], name[2], name[1]};
}

struct cpuid_leaf cpuid_read(uint32_t leaf, uint32_t subleaf)
{
    const struct fake_model *model = &fake.model;
    struct cpuid_leaf answer = {0};
    (void)subleaf;
    if (leaf == 0 || leaf == 0x80000000)
        return vendor_leaf(leaf ? 0x80000022 : 0xA);
    if (leaf == 1) {
        answer.eax = model->signature;
        answer.ecx =
            (fake.hypervisor ? 1U << 31 : 0) | (model->full_width_writes && !is_amd() ? 1U << 15 : 0);
    } else if (leaf == 0xA && !is_amd()) {
        answer.eax = model->version | model->general << 8 | model->width << 16 | 7U << 24;
        answer.edx = has_global_control() ? model->fixed | model->width << 5 : 0;
    } else if (leaf == 0x40000000 && fake.hypervisor) {
        uint32_t name[3] = {0};
        memcpy(name, fake.hypervisor, strnlen(fake.hypervisor, sizeof name));
        answer = (struct cpuid_leaf){leaf, name[0], name[1], name[2]};
    } else if (leaf == 0x80000001 && is_amd()) {
        answer.ecx = model->version ? 1U << 23 : 0;
    } else if (leaf == 0x80000022 && is_amd() && has_global_control()) {
        answer = (struct cpuid_leaf){.eax = 1, .ebx = model->general};
    }
    return answer;
}
