/* UEFI 2.10, EFI_BOOT_SERVICES.ExitBootServices() and GetMemoryMap(). */
#include "arch/x86/io.h"
#include "boot/firmware.h"
#include "boot/uefi.h"

#define ATTEMPTS 8U
#define SPARE_DESCRIPTORS                                                                                    \
    64U /* nothing may be allocated between attempts, so the buffer has room to grow                         \
         */
#define FIRST_MEGABYTE 0x100000U
#define FOUR_GIB       BIT64(32)

struct memory_map {
    char *descriptors;
    UINTN size, descriptor_size;
};

static const EFI_MEMORY_DESCRIPTOR *descriptor_at(const struct memory_map *map, UINTN offset)
{
    return (const EFI_MEMORY_DESCRIPTOR *)(map->descriptors + offset);
}

static uint64_t end_of(const EFI_MEMORY_DESCRIPTOR *range)
{
    return range->PhysicalStart + range->NumberOfPages * EFI_PAGE_SIZE;
}

static const char *exit_boot_services(struct memory_map *map)
{
    EFI_BOOT_SERVICES *services = uefi_system->BootServices;
    UINTN key;
    UINT32 version;

    if (services->GetMemoryMap(&map->size, NULL, &key, &map->descriptor_size, &version) !=
        EFI_BUFFER_TOO_SMALL)
        return "GetMemoryMap did not give the map's size";
    UINTN capacity =
        map->size + SPARE_DESCRIPTORS * max_u64(map->descriptor_size, sizeof(EFI_MEMORY_DESCRIPTOR));
    if (EFI_ERROR(services->AllocatePool(EfiLoaderData, capacity, (void **)&map->descriptors)))
        return "there is no memory for the memory map";

    /* An event handler may allocate between the two calls, which outdates the key. */
    for (unsigned attempt = 0; attempt < ATTEMPTS; attempt++) {
        map->size = capacity;
        if (EFI_ERROR(services->GetMemoryMap(&map->size, (EFI_MEMORY_DESCRIPTOR *)map->descriptors, &key,
                                             &map->descriptor_size, &version)))
            return "GetMemoryMap failed";
        EFI_STATUS status = services->ExitBootServices(uefi_image, key);
        if (status != EFI_INVALID_PARAMETER)
            return EFI_ERROR(status) ? "ExitBootServices failed" : NULL;
    }
    return "the memory map kept changing under ExitBootServices";
}

const char *firmware_leave(struct arena *memory, struct paging *paging)
{
    struct memory_map map = {0};
    const char *failure = exit_boot_services(&map);
    if (failure)
        return failure;
    interrupts_disable();

    /* Not boot-services memory: our stack and the firmware's page tables are still in it. */
    uint64_t end_of_ram = FOUR_GIB;
    *memory = (struct arena){0};
    for (UINTN offset = 0; offset < map.size; offset += map.descriptor_size) {
        const EFI_MEMORY_DESCRIPTOR *range = descriptor_at(&map, offset);
        if (range->Type != EfiReservedMemoryType && range->Type != EfiMemoryMappedIO)
            end_of_ram = max_u64(end_of_ram, end_of(range));
        if (range->Type == EfiConventionalMemory && range->PhysicalStart >= FIRST_MEGABYTE &&
            end_of(range) - range->PhysicalStart > memory->high - memory->low)
            *memory = (struct arena){range->PhysicalStart, end_of(range)};
    }

    bool mapped = paging_create(paging, memory, end_of_ram);
    for (UINTN offset = 0; mapped && offset < map.size; offset += map.descriptor_size) {
        const EFI_MEMORY_DESCRIPTOR *range = descriptor_at(&map, offset);
        if (range->Attribute & EFI_MEMORY_RUNTIME)
            mapped = paging_identity(paging, range->PhysicalStart, end_of(range));
    }
    return mapped ? NULL : "there is no memory for page tables";
}
