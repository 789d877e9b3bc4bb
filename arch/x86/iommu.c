/* Intel VT-d specification, "Global Command Register" and "Global Status Register". */
#include "arch/x86/iommu.h"

#include "arch/x86/io.h"
#include "arch/x86/tsc.h"
#include "lib/base/bits.h"

#define GCMD_REG           0x18U
#define GSTS_REG           0x1CU
#define GLOBAL_IRE         (1U << 25)
#define GLOBAL_LASTING     0x96FFFFFFU /* the other bits are one-shot commands, and must not be repeated */
#define NO_DEVICE          UINT32_MAX
#define COMMAND_TIMEOUT_US 100000U

static uint64_t stopped; /* a bit for each unit */
_Static_assert(MAX_IOMMUS <= 64, "one bit each");

static void set_remapping(uintptr_t unit, uint32_t enable)
{
    mmio_write(unit + GCMD_REG, (mmio_read(unit + GSTS_REG) & GLOBAL_LASTING & ~GLOBAL_IRE) | enable);
    for (const uint64_t deadline = tsc_after(COMMAND_TIMEOUT_US);
         (mmio_read(unit + GSTS_REG) & GLOBAL_IRE) != enable && !tsc_passed(deadline);)
        spin_pause();
}

unsigned iommu_stop_remapping(const struct acpi *acpi)
{
    for (unsigned i = 0; i < acpi->iommu_count; i++) {
        const uint32_t status = mmio_read(acpi->iommus[i] + GSTS_REG);
        if (status == NO_DEVICE || !(status & GLOBAL_IRE))
            continue;
        set_remapping(acpi->iommus[i], 0);
        stopped |= BIT64(i);
    }
    return bit_count(stopped);
}

void iommu_resume_remapping(const struct acpi *acpi)
{
    for (unsigned i = 0; i < acpi->iommu_count; i++)
        if (stopped & BIT64(i))
            set_remapping(acpi->iommus[i], GLOBAL_IRE);
}
