/* There are no ACPI tables yet, so this goes by where PCs have their devices. */
#include "arch/x86/pei/nmi.h"

#include "arch/x86/core/lvt.h"
#include "arch/x86/pit.h"

#define IOAPIC_INDEX     0xFEC00000U
#define IOAPIC_WINDOW    0xFEC00010U
#define TIMER_ENTRY      0x14U /* pin 2's two registers */
#define NMI_STATUS_PORT  0x61U
#define NMI_STATUS_ERROR 0xC0U /* SERR# and IOCHK# */
#define SETTLE_READS     32U   /* of a port, which takes about a microsecond */
#define MSR_SYSENTER_ESP 0x175U
#define NMI_VECTOR       2U

/* In 32-bit mode a gate ends before the last field. */
struct gate {
    uint16_t low, selector, flags, middle;
#ifdef __x86_64__
    uint64_t high;
#endif
};

extern const char early_nmi_entry[] __attribute__((visibility("hidden")));

/* The PEI services pointer lies just below the IDT, so the table stays where it is and only this gate
 * changes. */
static volatile struct gate *nmi_gate(void)
{
    struct __attribute__((packed)) {
        uint16_t limit;
        volatile struct gate *gates;
    } idt;
    __asm__ volatile("sidt %0" : "=m"(idt));
    return idt.gates && idt.limit >= (NMI_VECTOR + 1) * sizeof(struct gate) - 1 ? &idt.gates[NMI_VECTOR]
                                                                                : NULL;
}

static uintptr_t handler_of(const volatile struct gate *gate)
{
    uintptr_t address = (uintptr_t)gate->middle << 16 | gate->low;
#ifdef __x86_64__
    address |= gate->high << 32;
#endif
    return address;
}

static void set_handler(uintptr_t address)
{
    volatile struct gate *gate = nmi_gate();
    if (!gate)
        return;
    /* The selector too: in OVMF's first IDT it is not that of the code. */
    uint16_t selector;
    __asm__("mov %%cs, %0" : "=r"(selector));
    gate->selector = selector;
    gate->low = (uint16_t)address;
    gate->middle = (uint16_t)(address >> 16);
#ifdef __x86_64__
    gate->high = address >> 32;
#endif
}

static uint32_t read_entry(unsigned half)
{
    mmio_write(IOAPIC_INDEX, TIMER_ENTRY + half);
    return mmio_read(IOAPIC_WINDOW);
}

static void write_entry(unsigned half, uint32_t value)
{
    mmio_write(IOAPIC_INDEX, TIMER_ENTRY + half);
    mmio_write(IOAPIC_WINDOW, value);
}

bool early_nmi_open(struct pei_record *record)
{
    const volatile struct gate *gate = nmi_gate();
    record->timer_line[0] = read_entry(0);
    record->timer_line[1] = read_entry(1);
    if (!gate || !(gate->flags >> 15) || record->timer_line[0] == UINT32_MAX ||
        !(record->timer_line[0] & LVT_MASKED))
        return false;
    record->firmware_handler = handler_of(gate);
    pit_stop();
    return (pit_status() & PIT_STATUS_SETUP) == PIT_ONE_SHOT;
}

void early_nmi_close(const struct pei_record *record)
{
    /* A timer's driver may have taken the line meanwhile. */
    if ((read_entry(0) & LVT_DELIVERY_MODE) == LVT_NMI) {
        early_nmi_stop();
        write_entry(1, record->timer_line[1]);
        write_entry(0, record->timer_line[0]);
    }
    set_handler((uintptr_t)record->firmware_handler);
    early_nmi_set_context(0);
}

void early_nmi_start(void)
{
    uint32_t leaf = 1, identity, unused;
    __asm__ volatile("cpuid" : "+a"(leaf), "=b"(identity), "=c"(unused), "=d"(unused));
    set_handler((uintptr_t)early_nmi_entry);
    write_entry(1, identity & 0xFF000000U); /* the APIC ID, which both keep in the top byte */
    write_entry(0, LVT_NMI);
    early_nmi_arm();
}

void early_nmi_stop(void)
{
    write_entry(0, LVT_NMI | LVT_MASKED);
    for (unsigned i = 0; i < SETTLE_READS; i++)
        port_read8(NMI_STATUS_PORT);
    pit_stop();
}

/* Half a period to one and a half, so that no loop of the firmware's keeps step with it. */
void early_nmi_arm(void)
{
    const uint32_t period = PIT_HZ / 1000, random = (uint32_t)early_tsc() * 0x9E3779B1U >> 16;
    pit_start(period / 2 + (random * period >> 16));
}

bool early_nmi_is_error(void)
{
    const uint8_t status = port_read8(NMI_STATUS_PORT);
    return status != UINT8_MAX && status & NMI_STATUS_ERROR;
}

/* PEI's memory is below 4 GiB, and no firmware uses SYSENTER. */
uintptr_t early_nmi_context(void)
{
    uint32_t low, high;
    __asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(MSR_SYSENTER_ESP));
    return low;
}

void early_nmi_set_context(uintptr_t context)
{
    __asm__ volatile("wrmsr" : : "c"(MSR_SYSENTER_ESP), "a"((uint32_t)context), "d"(0) : "memory");
}

uint64_t early_tsc(void)
{
    return __builtin_ia32_rdtsc();
}
