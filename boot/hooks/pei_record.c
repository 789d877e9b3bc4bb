/* Finding what bareperf-pei.efi has left, and the modules that it has sampled. They stay in memory until the
 * OS starts. */
#include "boot/hooks/board.h"
#include "boot/uefi.h"
#include "lib/object/volume.h"

#define IN_PLACE_STEP  4U
#define LARGEST_MODULE BIT64(22)

struct pei_record *pei_record_find(void)
{
    const struct named_hob *hob = uefi_find_hob(HOB_GUID, (EFI_GUID)PEI_RECORD_GUID, NULL);
    struct pei_record *record = hob ? pei_live_record((struct pei_record *)(&hob->name + 1)) : NULL;
    return record && record->dxe_time ? record : NULL;
}

static struct bytes volume_bytes(const struct pei_volume *volume)
{
    return bytes_over((const void *)(uintptr_t)volume->address, volume->size);
}

static struct bytes rest_of(struct bytes range, uint64_t address)
{
    const uint64_t offset = address - (uintptr_t)range.next;
    return offset < bytes_left(&range) ? bytes_part(range, offset, bytes_left(&range) - offset)
                                       : (struct bytes){0};
}

/* A module runs from its volume, or from pages that the PEI core has allocated. */
static struct bytes pei_memory(const void *context, uint64_t address)
{
    const struct pei_record *record = context;
    struct bytes found = {0};
    for (unsigned i = 0; !found.next && i < record->volume_count; i++)
        found = rest_of(volume_bytes(&record->volumes[i]), address);
    for (const struct named_hob *hob = NULL;
         !found.next && (hob = uefi_find_hob(HOB_ALLOCATION, (EFI_GUID){0}, hob));)
        found = rest_of(bytes_over((const void *)hob->base, hob->length), address);
    return found;
}

struct boot_image *pei_record_image(const struct pei_record *record, struct image_map *map, uint64_t address)
{
    static uint64_t failed_page;
    struct boot_image *image = image_map_find(map, address, 0);
    struct discovery found;
    if (image || address / PAGE_BYTES == failed_page)
        return image;
    if (!discover_pe(&(struct memory){pei_memory, record}, address, IN_PLACE_STEP, LARGEST_MODULE, &found)) {
        failed_page = address / PAGE_BYTES;
        return NULL;
    }

    const size_t size = bytes_left(&found.bytes);
    struct pe pe;
    struct ffs_file module;
    bool in_volume = false;
    pe_parse(&pe, found.bytes.next, size, PE_LOADED, NULL);
    for (unsigned i = 0; !in_volume && i < record->volume_count; i++)
        in_volume = volume_find_file(volume_bytes(&record->volumes[i]), &pe, &module);
    const struct pe_identity identity = pe_identify(&pe);
    char *name = in_volume || *identity.name ? format_string("%s", in_volume ? module.name : identity.name)
                                             : format_string("image@%lx", found.address);
    image = image_map_add(map, found.address - pe.stripped, size + pe.stripped, name, 0);
    image_set_pe(image, found.bytes.next, size);
    return image;
}
