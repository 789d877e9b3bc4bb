/* UEFI 2.10, "Memory Allocation Services"; the PI specification, vol. 3, "Memory Allocation HOB". */
#include <string.h>

#include "boot/hooks/resident.h"
#include "boot/uefi.h"

#define LEAST_STACK_BYTES 0x20000U /* what UEFI promises */
#define MAP_BYTES         0x20000U
#define FIRST_OEM_TYPE    0x70000000U
#define HOB_END           0xFFFFU

/* With neighbours joined. */
typedef VECTOR(struct bytes) range_list;
static range_list of_loaders, of_tables, of_ram;

/*
 * edk2's boot manager resets the machine if a type of memory that the platform lists in this HOB has outgrown
 * the last boot's figure (BmSetMemoryTypeInformationVariable). It lists no OEM type.
 */
static EFI_MEMORY_TYPE untracked_type(void)
{
    static const EFI_GUID type_information = {
        0x4C19049F, 0x4137, 0x4DD3, {0x9C, 0x10, 0x8B, 0x97, 0xA8, 0x3F, 0xFD, 0xFA}};
    const struct named_hob *hob = uefi_find_hob(HOB_GUID, type_information, NULL);
    const struct {
        uint32_t type, pages;
    } *entry = hob ? (const void *)(&hob->name + 1) : NULL;
    for (; entry && (const char *)(entry + 1) <= (const char *)hob + hob->size; entry++)
        if (entry->type == EfiBootServicesData)
            return (EFI_MEMORY_TYPE)FIRST_OEM_TYPE;
    return EfiBootServicesData;
}

/* Below 4 GiB, as our copy of the GDT is in it, which the firmware's other CPUs load in real mode. */
void *resident_allocate(size_t size)
{
    EFI_PHYSICAL_ADDRESS address = UINT32_MAX;
    return EFI_ERROR(uefi_system->BootServices->AllocatePages(AllocateMaxAddress, untracked_type(),
                                                              EFI_SIZE_TO_PAGES(size), &address))
               ? NULL
               : (void *)address;
}

void resident_free(void *memory, size_t size)
{
    uefi_system->BootServices->FreePages((uintptr_t)memory, EFI_SIZE_TO_PAGES(size));
}

struct bytes resident_own_image(void)
{
    return bytes_over(uefi_loaded_image()->ImageBase, uefi_loaded_image()->ImageSize);
}

const struct named_hob *uefi_find_hob(uint16_t type, EFI_GUID name, const struct named_hob *previous)
{
    static const EFI_GUID hob_list = {
        0x7739F24C, 0x93D7, 0x11D4, {0x9A, 0x3A, 0x00, 0x90, 0x27, 0x3F, 0xC1, 0x4D}};
    for (const struct named_hob *hob = previous ? previous : uefi_table(hob_list);
         hob && hob->type != HOB_END && hob->size; hob = (const void *)((const char *)hob + hob->size))
        if (hob != previous && hob->type == type && memcmp(&hob->name, &name, sizeof name) == 0)
            return hob;
    return NULL;
}

struct stack resident_stack(void)
{
    static const EFI_GUID stack = {
        0x4ED4BF27, 0x4092, 0x42E9, {0x80, 0x7D, 0x52, 0x7B, 0x1D, 0x00, 0xC9, 0xBD}};
    const uintptr_t here = (uintptr_t)__builtin_frame_address(0);

    for (const struct named_hob *hob = NULL; (hob = uefi_find_hob(HOB_ALLOCATION, stack, hob));)
        if (here - hob->base < hob->length)
            return (struct stack){hob->base, hob->base + hob->length};
    uintptr_t high = align_up(here, PAGE_BYTES);
    return (struct stack){high - LEAST_STACK_BYTES, high};
}

/* Free memory may be unmapped, and so may a guard page in the firmware's own pools. */
static bool is_safe_to_read(const EFI_MEMORY_DESCRIPTOR *range)
{
    return range->PhysicalStart && (range->Type == EfiLoaderCode || range->Type == EfiLoaderData);
}

static bool is_ram(const EFI_MEMORY_DESCRIPTOR *range)
{
    return range->Type >= EfiLoaderCode && range->Type <= EfiACPIMemoryNVS &&
           range->Type != EfiUnusableMemory;
}

static bool holds_tables(const EFI_MEMORY_DESCRIPTOR *range)
{
    return range->PhysicalStart &&
           (range->Type == EfiReservedMemoryType || range->Type == EfiRuntimeServicesData ||
            range->Type == EfiACPIReclaimMemory || range->Type == EfiACPIMemoryNVS);
}

static void add_range(range_list *list, struct bytes bytes)
{
    if (list->count && list->items[list->count - 1].end == bytes.next)
        list->items[list->count - 1].end = bytes.end;
    else
        *vector_add(list) = bytes;
}

void resident_survey_memory(void)
{
    static char *map;
    UINTN size = MAP_BYTES, key, step;
    UINT32 version;
    EFI_TPL before =
        uefi_system->BootServices->RaiseTPL(TPL_NOTIFY); /* no event may use the heap meanwhile */
    map = map ? map : allocate(MAP_BYTES, 1);
    of_loaders.count = of_tables.count = of_ram.count = 0;
    if (EFI_ERROR(uefi_system->BootServices->GetMemoryMap(&size, (void *)map, &key, &step, &version)))
        size = 0;
    for (UINTN offset = 0; offset < size; offset += step) {
        const EFI_MEMORY_DESCRIPTOR *range = (const void *)(map + offset);
        struct bytes bytes = bytes_over((void *)range->PhysicalStart, range->NumberOfPages * EFI_PAGE_SIZE);
        if (is_safe_to_read(range))
            add_range(&of_loaders, bytes);
        if (holds_tables(range))
            add_range(&of_tables, bytes);
        if (is_ram(range))
            add_range(&of_ram, bytes);
    }
    uefi_system->BootServices->RestoreTPL(before);
}

static struct bytes memory_at(const void *context, uint64_t address)
{
    const range_list *list = context;
    for (const struct bytes *range = list->items; range < list->items + list->count; range++)
        if (address - (uintptr_t)range->next < bytes_left(range))
            return (struct bytes){(const uint8_t *)address, range->end, false};
    return (struct bytes){0};
}

const struct memory resident_memory = {memory_at, &of_loaders}, resident_tables = {memory_at, &of_tables},
                    resident_ram = {memory_at, &of_ram};
