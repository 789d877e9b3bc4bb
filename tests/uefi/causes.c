/* Spends 200 ms on each cause, and then on polling between delays. It needs a pci-testdev in slot 0x10. */
#include "tests/uefi/planted.h"

#define PART_MS 200U

static EFI_BOOT_SERVICES *services;
static UINT64 ticks_a_part;
static volatile UINT32 sink;

APART void works(void);
APART void counts_ticks(void);
APART void stalls(void);
APART void polls_port(void);
APART void polls_bar(const volatile UINT32 *bar);
APART void polls_by_protocol(EFI_PCI_IO *card);
APART void polls_between_stalls(void);
APART void waits_for_event(void);
APART void halts(void);

#define FOR_A_PART                                                                                           \
    for (const UINT64 end = __builtin_ia32_rdtsc() + ticks_a_part; __builtin_ia32_rdtsc() < end;)

static inline __attribute__((always_inline)) void read_port(UINT16 port)
{
    UINT8 value;
    __asm__ volatile("inb %1, %0" : "=a"(value) : "Nd"(port));
    sink = value;
}

void works(void)
{
    FOR_A_PART
    {
        for (UINT32 i = 0; i < 2000; i++)
            sink = sink * 31 + i;
    }
}

void counts_ticks(void)
{
    FOR_A_PART
    {
    }
}

void stalls(void)
{
    services->Stall((UINTN)1000 * PART_MS);
}

void polls_port(void)
{
    FOR_A_PART
    {
        read_port(0x2FD);
    }
}

void polls_bar(const volatile UINT32 *bar)
{
    FOR_A_PART
    {
        sink = bar[1];
    }
}

void polls_by_protocol(EFI_PCI_IO *card)
{
    FOR_A_PART
    {
        UINT32 value;
        card->Mem.Read(card, EfiPciIoWidthUint32, 0, 8, 1, &value);
    }
}

void polls_between_stalls(void)
{
    FOR_A_PART
    {
        read_port(0x66);
        services->Stall(2000);
    }
}

void waits_for_event(void)
{
    EFI_EVENT timer;
    UINTN index;
    services->CreateEvent(EVT_TIMER, 0, NULL, NULL, &timer);
    services->SetTimer(timer, TimerRelative, (UINT64)10000 * PART_MS);
    services->WaitForEvent(1, &timer, &index);
    services->CloseEvent(timer);
}

void halts(void)
{
    FOR_A_PART
    {
        __asm__ volatile("hlt");
    }
}

static EFI_PCI_IO *find_card(void)
{
    static EFI_GUID guid = EFI_PCI_IO_PROTOCOL_GUID;
    EFI_HANDLE *handles;
    UINTN count = 0, segment, bus, slot = 0, function;
    EFI_PCI_IO *card = NULL;
    services->LocateHandleBuffer(ByProtocol, &guid, NULL, &count, &handles);
    for (UINTN i = 0; i < count && slot != 0x10; i++) {
        services->HandleProtocol(handles[i], &guid, (void **)&card);
        card->GetLocation(card, &segment, &bus, &slot, &function);
    }
    return slot == 0x10 ? card : NULL;
}

/* The least of several, as a busy host can only add time. */
static void calibrate(void)
{
    ticks_a_part = ~0ULL;
    for (int i = 0; i < 4; i++) {
        const UINT64 began = __builtin_ia32_rdtsc();
        services->Stall((UINTN)10 * PART_MS);
        const UINT64 ticks = 100 * (__builtin_ia32_rdtsc() - began);
        ticks_a_part = ticks < ticks_a_part ? ticks : ticks_a_part;
    }
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    (void)image;
    services = system->BootServices;
    EFI_PCI_IO *card = find_card();
    UINT32 bar;
    if (!card)
        return EFI_NOT_FOUND;
    card->Attributes(card, EfiPciIoAttributeOperationEnable, EFI_PCI_IO_ATTRIBUTE_MEMORY, NULL);
    card->Pci.Read(card, EfiPciIoWidthUint32, 0x10, 1, &bar);
    calibrate();
    works();
    counts_ticks();
    polls_port();
    stalls();
    polls_bar((const volatile UINT32 *)(UINTN)(bar & ~0xFU));
    waits_for_event();
    polls_by_protocol(card);
    polls_between_stalls();
    halts();
    return EFI_SUCCESS;
}
