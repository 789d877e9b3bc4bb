/* QEMU's docs/specs/fw_cfg.rst. Its numbers are big-endian. */
#include "arch/x86/qemu.h"

#include "arch/x86/core/hypervisor.h"
#include "arch/x86/io.h"
#include "arch/x86/pit.h"
#include "arch/x86/tsc.h"
#include "lib/base/text.h"

#define FW_CFG_SELECTOR 0x510U
#define FW_CFG_DATA     0x511U
#define FW_CFG_DMA_HIGH 0x514U
#define FW_CFG_DMA_LOW  0x518U /* a write starts the transfer */
#define KEY_SIGNATURE   0x00U
#define KEY_DIRECTORY   0x19U
#define DMA_READ        0x02U
#define DMA_SELECT      0x08U
#define DMA_TIMEOUT_US  1000000U
#define DEBUG_EXIT_PORT 0xF4U

/* docs/specs/pvpanic.rst and ivshmem-spec.rst. */
#define PVPANIC_PORT     0x505U
#define PVPANIC_PANICKED 0x01U
#define IVSHMEM_ID       0x11101AF4U

#define PCI_ADDRESS_PORT 0xCF8U
#define PCI_DATA_PORT    0xCFCU
#define PCI_ENABLE       0x80000000U
#define PCI_ID           0x00U
#define PCI_COMMAND      0x04U
#define COMMAND_MEMORY   0x02U
#define PCI_BAR2         0x18U
#define PCI_BAR3         0x1CU
#define BAR_FLAGS        0x0FU

#define PIT_EXPIRY_US 10U

#define RTC_INDEX_PORT    0x70U
#define RTC_DATA_PORT     0x71U
#define RTC_REGISTER_A    0x0AU
#define RTC_DIVIDER_RESET 0x70U

struct directory_entry {
    uint32_t size;
    uint16_t key, reserved;
    char name[56];
};

static void read_bytes(void *memory, size_t size)
{
    for (uint8_t *byte = memory; size--; byte++)
        *byte = port_read8(FW_CFG_DATA);
}

bool qemu_find_file(const char *name, struct qemu_file *file)
{
    /* On real hardware these ports could be anything's. */
    if (!hypervisor_name())
        return false;
    char signature[4];
    port_write16(FW_CFG_SELECTOR, KEY_SIGNATURE);
    read_bytes(signature, sizeof signature);
    if (__builtin_memcmp(signature, "QEMU", sizeof signature) != 0)
        return false;

    uint32_t count;
    port_write16(FW_CFG_SELECTOR, KEY_DIRECTORY);
    read_bytes(&count, sizeof count);
    for (count = __builtin_bswap32(count); count; count--) {
        struct directory_entry entry;
        read_bytes(&entry, sizeof entry);
        if (__builtin_memcmp(entry.name, name, text_length(name) + 1) == 0) {
            *file = (struct qemu_file){__builtin_bswap32(entry.size), __builtin_bswap16(entry.key)};
            return true;
        }
    }
    return false;
}

bool qemu_read_file(const struct qemu_file *file, void *memory)
{
    /* Static, because the device needs a physical address and our stacks are not identity mapped. */
    static volatile struct {
        uint32_t control, size;
        uint64_t address;
    } transfer;

    transfer.control = __builtin_bswap32((uint32_t)file->key << 16 | DMA_SELECT | DMA_READ);
    transfer.size = __builtin_bswap32(file->size);
    transfer.address = __builtin_bswap64((uintptr_t)memory);
    port_write32(FW_CFG_DMA_HIGH, __builtin_bswap32((uint32_t)((uintptr_t)&transfer >> 32)));
    port_write32(FW_CFG_DMA_LOW, __builtin_bswap32((uint32_t)(uintptr_t)&transfer));
    for (uint64_t deadline = tsc_after(DMA_TIMEOUT_US); transfer.control && !tsc_passed(deadline);)
        spin_pause();
    return transfer.control == 0;
}

void qemu_exit(uint8_t status)
{
    port_write8(DEBUG_EXIT_PORT, status);
}

/* Leaves the register selected, so that a write to PCI_DATA_PORT goes to it. */
static uint32_t pci_read(unsigned slot, unsigned offset)
{
    port_write32(PCI_ADDRESS_PORT, PCI_ENABLE | slot << 11 | offset);
    return port_read32(PCI_DATA_PORT);
}

uint64_t qemu_shared_memory(unsigned slot)
{
    if (pci_read(slot, PCI_ID) != IVSHMEM_ID)
        return 0;
    port_write16(PCI_DATA_PORT, (uint16_t)(pci_read(slot, PCI_COMMAND) | COMMAND_MEMORY));
    return (uint64_t)pci_read(slot, PCI_BAR3) << 32 | (pci_read(slot, PCI_BAR2) & ~BAR_FLAGS);
}

void qemu_stop_pit(void)
{
    pit_start(1);
    tsc_delay(PIT_EXPIRY_US);
}

void qemu_stop_rtc(void)
{
    port_write8(RTC_INDEX_PORT, RTC_REGISTER_A);
    port_write8(RTC_DATA_PORT, RTC_DIVIDER_RESET);
}

void qemu_pause(void)
{
    port_write8(PVPANIC_PORT, PVPANIC_PANICKED);
}

void qemu_pause_until(const volatile bool *flag, uint64_t sign, void *address)
{
    /* The host may look at any moment, so the sign comes last, in a register that holds no argument. */
    __asm__ volatile("mov %3, %%r11; outb %b0, %w1; 1: cmpb $0, %2; je 1b; xor %%r11d, %%r11d"
                     :
                     : "a"(PVPANIC_PANICKED), "d"(PVPANIC_PORT), "m"(*flag), "b"(sign), "D"(address)
                     : "r11", "memory", "cc");
}
