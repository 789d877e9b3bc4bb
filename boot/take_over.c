/*
 * UEFI 2.10, EFI_BOOT_SERVICES.ExitBootServices() and GetMemoryMap(); PI 1.8 vol. 2, "Timer Architectural
 * Protocol".
 */
#include "arch/x86/io.h"
#include "boot/firmware.h"
#include "boot/free_memory.h"
#include "boot/uefi.h"

#define ATTEMPTS          8U
#define SPARE_DESCRIPTORS 64U
#define FIRST_MEGABYTE    0x100000U
#define LOWEST_CLAIMED    BIT64(21) /* U-Boot has live data just above 1 MiB, which its map calls free */
#define FOUR_GIB          BIT64(32)
#define LEFT_TO_FIRMWARE  BIT64(22)
#define SPECIFIC_PURPOSE  UINT64_C(0x40000) /* EFI_MEMORY_SP: set aside, and often slower */

struct memory_map {
    char *descriptors;
    UINTN capacity, size, descriptor_size, key;
};

struct timer_protocol {
    void *register_handler;
    EFI_STATUS(EFIAPI *set_period)(struct timer_protocol *timer, UINT64 period);
    EFI_STATUS(EFIAPI *get_period)(struct timer_protocol *timer, UINT64 *period);
};

static struct memory_map final_map;  /* as ExitBootServices() left it */
static struct timer_protocol *timer; /* NULL on a firmware that is not PI's */
static UINT64 timer_period;
static EFI_TPL saved_tpl;

static const EFI_MEMORY_DESCRIPTOR *descriptor_at(const struct memory_map *map, UINTN offset)
{
    return (const EFI_MEMORY_DESCRIPTOR *)(map->descriptors + offset);
}

static uint64_t end_of(const EFI_MEMORY_DESCRIPTOR *range)
{
    return range->PhysicalStart + range->NumberOfPages * EFI_PAGE_SIZE;
}

static bool read_map(struct memory_map *map)
{
    map->size = map->capacity;
    return !EFI_ERROR(
        uefi_system->BootServices->GetMemoryMap(&map->size, (EFI_MEMORY_DESCRIPTOR *)map->descriptors,
                                                &map->key, &map->descriptor_size, &(UINT32){0}));
}

/* The buffer has spare room, because nothing may be allocated between two calls of ExitBootServices(). */
static bool open_map(struct memory_map *map)
{
    *map = (struct memory_map){0};
    read_map(map);
    map->capacity =
        map->size + SPARE_DESCRIPTORS * max_u64(map->descriptor_size, sizeof(EFI_MEMORY_DESCRIPTOR));
    return !EFI_ERROR(uefi_system->BootServices->AllocatePool(EfiLoaderData, map->capacity,
                                                              (void **)&map->descriptors)) &&
           read_map(map);
}

/*
 * A range is allocated and not just used, because firmware may keep free memory unmapped. Firmware allocates
 * from the top down, so the top of the range is left to it.
 */
static bool allocate_most_of(struct arena *range)
{
    return arena_take(range, LEFT_TO_FIRMWARE, EFI_PAGE_SIZE) &&
           !EFI_ERROR(uefi_system->BootServices->AllocatePages(AllocateAddress, EfiLoaderData,
                                                               (range->high - range->low) / EFI_PAGE_SIZE,
                                                               &(EFI_PHYSICAL_ADDRESS){range->low}));
}

bool firmware_claim_memory(struct nodes *nodes, const struct acpi *acpi, uint32_t home, struct arena *memory,
                           struct paging *paging, struct text *error)
{
    struct memory_map map;
    if (!open_map(&map))
        return text_fail(error, "the firmware gives no memory map");

    uint64_t end_of_ram = FOUR_GIB;
    for (UINTN offset = 0; offset < map.size; offset += map.descriptor_size) {
        const EFI_MEMORY_DESCRIPTOR *range = descriptor_at(&map, offset);
        if (range->Type != EfiReservedMemoryType && range->Type != EfiMemoryMappedIO)
            end_of_ram = max_u64(end_of_ram, end_of(range));
        if (range->Type == EfiConventionalMemory && !(range->Attribute & SPECIFIC_PURPOSE))
            nodes_offer(nodes, acpi,
                        (struct arena){max_u64(range->PhysicalStart, LOWEST_CLAIMED), end_of(range)});
    }
    nodes_settle(nodes, home);
    if (!nodes->count || !allocate_most_of(&nodes->items[0].memory))
        return text_fail(error, "the firmware has no memory to give");
    for (unsigned i = nodes->count; i-- > 1;)
        if (!allocate_most_of(&nodes->items[i].memory))
            nodes->items[i] = nodes->items[--nodes->count];

    *memory = nodes->items[0].memory;
    bool mapped = paging_create(paging, memory, end_of_ram);
    for (UINTN offset = 0; mapped && offset < map.size; offset += map.descriptor_size) {
        const EFI_MEMORY_DESCRIPTOR *range = descriptor_at(&map, offset);
        if (range->Attribute & EFI_MEMORY_RUNTIME)
            mapped = paging_identity(paging, range->PhysicalStart, end_of(range));
    }
    for (unsigned i = 0; mapped && i < acpi->iommu_count; i++)
        mapped = paging_identity(paging, acpi->iommus[i], acpi->iommus[i] + PAGE_BYTES);
    return mapped || text_fail(error, "there is no memory for page tables");
}

bool firmware_exit_boot_services(struct text *error)
{
    struct memory_map map;
    bool has_map = open_map(&map);

    /*
     * An event handler may allocate between GetMemoryMap() and ExitBootServices(), which makes the key stale.
     */
    for (unsigned attempt = 0; has_map && attempt < ATTEMPTS; attempt++, has_map = read_map(&map)) {
        EFI_STATUS status = uefi_system->BootServices->ExitBootServices(uefi_image, map.key);
        if (status != EFI_INVALID_PARAMETER) {
            interrupts_disable();
            final_map = map;
            return !EFI_ERROR(status) || text_fail(error, "ExitBootServices failed");
        }
    }
    return text_fail(error, "%s",
                     has_map ? "the memory map kept changing under ExitBootServices"
                             : "the firmware gives no memory map");
}

void firmware_for_each_free_range(void (*action)(struct arena range))
{
    for (UINTN offset = 0; offset < final_map.size; offset += final_map.descriptor_size) {
        const EFI_MEMORY_DESCRIPTOR *range = descriptor_at(&final_map, offset);
        if (range->PhysicalStart >= FIRST_MEGABYTE &&
            (range->Type == EfiBootServicesCode || range->Type == EfiBootServicesData ||
             range->Type == EfiConventionalMemory))
            action((struct arena){range->PhysicalStart, end_of(range)});
    }
}

/* We may reprogram the timer's hardware while suspended. Setting the period on resuming programs it again. */
void firmware_suspend(void)
{
    static EFI_GUID guid = {0x26BACCB3, 0x6F42, 0x11D4, {0xBC, 0xE7, 0x00, 0x80, 0xC7, 0x3C, 0x88, 0x81}};
    if (EFI_ERROR(uefi_system->BootServices->LocateProtocol(&guid, NULL, (void **)&timer)) ||
        EFI_ERROR(timer->get_period(timer, &timer_period)))
        timer = NULL;
    if (timer)
        timer->set_period(timer, 0);
    saved_tpl = uefi_system->BootServices->RaiseTPL(TPL_HIGH_LEVEL);
    interrupts_disable();
}

void firmware_resume(void)
{
    uefi_system->BootServices->RestoreTPL(saved_tpl);
    if (timer)
        timer->set_period(timer, timer_period);
}
