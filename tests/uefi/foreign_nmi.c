/*
 * A driver that loads before ours and imitates a stricter firmware: it has its own NMI handler, on a stack
 * from its TSS, and makes the IDT read-only. At ReadyToBoot it sends three NMIs. It reports how many it saw
 * after bareperf has finished.
 */
#include "tests/uefi/planted.h"

#define APIC_ICR     ((volatile UINT32 *)0xFEE00300)
#define NMI_TO_CPU_0 0x4400U
#define TSS_SELECTOR 0x80U
#define PAGE_SIZE    4096U

struct __attribute__((packed)) table {
    UINT16 limit;
    UINT64 *base;
};

/* The PI specification's EFI_CPU_ARCH_PROTOCOL. */
struct cpu_protocol {
    void *others[7];
    EFI_STATUS (*set_attributes)(struct cpu_protocol *, UINT64 base, UINT64 size, UINT64 attributes);
};

static EFI_SYSTEM_TABLE *firmware;
static UINT64 gdt[TSS_SELECTOR / 8 + 2], nmi_stack[1024], *idt, own_gate;
static UINT32 tss[26];
static volatile UINT16 nmis;

static __attribute__((naked)) void on_nmi(void)
{
    __asm__("incw %0; iretq" : "+m"(nmis));
}

static void EFIAPI send_nmis(EFI_EVENT event, void *context)
{
    (void)event, (void)context;
    for (int i = 0; i < 3; i++) {
        *APIC_ICR = NMI_TO_CPU_0;
        spin_for(5);
    }
}

static void EFIAPI report(EFI_EVENT event, void *context)
{
    CHAR16 text[] = L"\r\nfirmware saw ? NMIs, and has its gate back\r\n";
    (void)context;
    if (idt[4] != own_gate)
        return;
    text[15] = L'0' + nmis;
    firmware->ConOut->OutputString(firmware->ConOut, text);
    firmware->BootServices->CloseEvent(event);
    firmware->RuntimeServices->ResetSystem(EfiResetShutdown, EFI_SUCCESS, 0, NULL);
}

static void EFIAPI on_ready_to_boot(EFI_EVENT event, void *context)
{
    send_nmis(event, context);
    firmware->BootServices->CreateEvent(EVT_TIMER | EVT_NOTIFY_SIGNAL, TPL_CALLBACK, report, NULL, &event);
    firmware->BootServices->SetTimer(event, TimerPeriodic, 100000);
}

static void load_tss(void)
{
    struct table table;
    UINT64 address = (UINT64)tss, top = (UINT64)&nmi_stack[1024];
    __asm__ volatile("sgdt %0" : "=m"(table));
    firmware->BootServices->CopyMem(gdt, table.base, table.limit + 1U);
    firmware->BootServices->CopyMem(&tss[9], &top, sizeof top);
    gdt[TSS_SELECTOR / 8] =
        (sizeof tss - 1) | (address & 0xFFFFFF) << 16 | 0x89ULL << 40 | address >> 24 << 56;
    table = (struct table){sizeof gdt - 1, gdt};
    __asm__ volatile("lgdt %0; ltr %w1" : : "m"(table), "r"(TSS_SELECTOR) : "memory");
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    static EFI_GUID cpu_guid = {0x26BACCB1, 0x6F42, 0x11D4, {0xBC, 0xE7, 0x00, 0x80, 0xC7, 0x3C, 0x88, 0x81}};
    static EFI_GUID ready = {0x7CE88FB3, 0x4BD7, 0x4679, {0x87, 0xA8, 0xA8, 0xD8, 0xDE, 0xE5, 0x0D, 0x2B}};
    EFI_BOOT_SERVICES *services = system->BootServices;
    struct cpu_protocol *cpu;
    struct table table;
    EFI_EVENT event;
    UINT64 entry = (UINT64)on_nmi;
    (void)image;
    firmware = system;
    load_tss();

    __asm__ volatile("sidt %0" : "=m"(table));
    services->AllocatePages(AllocateAnyPages, EfiBootServicesData, 1, (EFI_PHYSICAL_ADDRESS *)&idt);
    services->CopyMem(idt, table.base, table.limit + 1U);
    own_gate = idt[4] = (idt[4] & 0xFF00FFFF0000) | 1ULL << 32 | (entry & 0xFFFF) | entry >> 16 << 48;
    table.base = idt;
    __asm__ volatile("lidt %0" : : "m"(table) : "memory");
    if (EFI_ERROR(services->LocateProtocol(&cpu_guid, NULL, (void **)&cpu)) ||
        EFI_ERROR(cpu->set_attributes(cpu, (UINT64)idt, PAGE_SIZE, 0x20000 /* EFI_MEMORY_RO */)))
        system->RuntimeServices->ResetSystem(EfiResetShutdown, EFI_SUCCESS, 0, NULL);
    return services->CreateEventEx(EVT_NOTIFY_SIGNAL, TPL_CALLBACK, on_ready_to_boot, NULL, &ready, &event);
}
