/* Intel SDM vol. 3B, "Machine-Check Architecture". */
#include "arch/x86/machine_check.h"

#include "arch/x86/core/access.h"
#include "arch/x86/core/cpuid_bits.h"
#include "lib/base/bits.h"

#define FEATURE_MCA         BIT64(14)
#define MSR_IA32_MCG_CAP    0x179U
#define MSR_IA32_MCG_STATUS 0x17AU
#define MSR_IA32_MC0_STATUS 0x401U
#define MSR_IA32_MC0_ADDR   0x402U
#define BANK_STRIDE         4U
#define MAX_BANKS           32U /* that have these MSRs */
#define STATUS_VAL          BIT64(63)
#define STATUS_UC           BIT64(61)
#define STATUS_ADDRV        BIT64(58)

static struct {
    bool is_claimed;
    unsigned cpu_index, bank;
    uint64_t address;
    volatile uint64_t status; /* 0 until a CPU has found an error in its banks */
    volatile bool happened;
} first;

/* Intel raises it on every CPU, and only some of them see the bank. */
void machine_check_note(unsigned cpu_index)
{
    const bool has_banks = cpuid_read(LEAF_SIGNATURE, 0).edx & FEATURE_MCA;
    const uint64_t banks = has_banks ? min_u64(bit_field(msr_read(MSR_IA32_MCG_CAP), 7, 0), MAX_BANKS) : 0;
    for (unsigned bank = 0; bank < banks; bank++) {
        const uint64_t status = msr_read(MSR_IA32_MC0_STATUS + bank * BANK_STRIDE);
        if (!(status & STATUS_VAL && status & STATUS_UC) ||
            __atomic_test_and_set(&first.is_claimed, __ATOMIC_ACQUIRE))
            continue;
        first.cpu_index = cpu_index;
        first.bank = bank;
        first.address = status & STATUS_ADDRV ? msr_read(MSR_IA32_MC0_ADDR + bank * BANK_STRIDE) : 0;
        __atomic_store_n(&first.status, status, __ATOMIC_RELEASE); /* pairs with machine_check_describe() */
    }
    first.happened = true;
    if (has_banks)
        msr_write(MSR_IA32_MCG_STATUS, 0); /* or the next would shut the machine down */
}

bool machine_check_describe(struct text *text)
{
    const uint64_t status = __atomic_load_n(&first.status, __ATOMIC_ACQUIRE);
    if (status)
        text_add(text, "CPU %u, bank %u, status 0x%lx", first.cpu_index, first.bank, status);
    else if (first.happened)
        text_add(text, "no bank holds the error");
    if (status & STATUS_ADDRV)
        text_add(text, ", address 0x%lx", first.address);
    return first.happened;
}
