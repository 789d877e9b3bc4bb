#include "host/boot/guest.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/bits.h"
#include "lib/object/discover.h"
#include "lib/object/volume.h"

#define FLASH_END      BIT64(32)
#define IN_PLACE_STEP  4U /* a module that runs where it lies in its volume is aligned no better */
#define LARGEST_MODULE BIT64(22)
#define COMPARED_BYTES 16U

const char *const phase_names[PHASE_COUNT] = {"SEC", "PEI", "DXE", MARK_BDS};

struct bytes guest_memory(const void *context, uint64_t address)
{
    const struct guest *guest = context;
    const uint64_t flash_start = FLASH_END - guest->flash.size;
    struct bytes all =
        bytes_over(guest->ram.bytes, address < FLASH_END ? guest->low_ram_bytes : guest->ram.size);
    if (address >= FLASH_END) {
        bytes_take(&all, guest->low_ram_bytes);
        address -= FLASH_END;
    } else if (address >= flash_start) {
        all = bytes_over(guest->flash.bytes, guest->flash.size);
        address -= flash_start;
    }
    bytes_take(&all, address);
    return all;
}

/* The firmware has unpacked its volumes into RAM by the time that their modules run. */
static bool find_module(const struct guest *guest, const struct pe *image, struct ffs_file *module)
{
    if (volume_find_file(bytes_over(guest->flash.bytes, guest->flash.size), image, module))
        return true;
    for (off_t start, end = 0; (start = lseek(guest->ram_file, end, SEEK_DATA)) >= 0;) {
        end = lseek(guest->ram_file, start, SEEK_HOLE);
        struct bytes written = bytes_part(guest_memory(guest, 0), (uint64_t)start, (uint64_t)(end - start));
        if (volume_find_file(written, image, module))
            return true;
    }
    return false;
}

static bool is_still_there(const struct guest *guest, const struct boot_image *image, uint64_t address)
{
    struct bytes then = image_code_at(image, address), now = guest_memory(guest, address);
    size_t size = min_u64(min_u64(bytes_left(&then), bytes_left(&now)), COMPARED_BYTES);
    return !size || memcmp(then.next, now.next, size) == 0;
}

static void note_phase(struct guest *guest, unsigned type, uint64_t time_ns)
{
    enum phase phase = type == FFS_SEC_CORE                       ? PHASE_SEC
                       : type == FFS_PEI_CORE || type == FFS_PEIM ? PHASE_PEI
                                                                  : PHASE_DXE;
    if (phase != PHASE_SEC && !guest->phase_began_ns[phase])
        guest->phase_began_ns[phase] = time_ns;
}

void guest_find_image(struct guest *guest, struct recording *recording, uint64_t address, uint64_t time_ns)
{
    struct boot_image *image = image_map_find(&recording->map, address, time_ns);
    struct discovery found;
    if (image && is_still_there(guest, image, address))
        return;
    if (image)
        image->unloaded_ns = time_ns;
    if (!discover_pe(&(struct memory){guest_memory, guest}, address, IN_PLACE_STEP, LARGEST_MODULE, &found))
        return;

    const size_t size = bytes_left(&found.bytes);
    void *copy = *vector_add(&guest->copies) = memcpy(allocate(size, 1), found.bytes.next, size);
    struct pe pe;
    struct ffs_file module;
    pe_parse(&pe, copy, size, PE_LOADED, NULL);
    struct pe_identity identity = pe_identify(&pe);
    bool in_volume = find_module(guest, &pe, &module);
    if (in_volume)
        note_phase(guest, module.type, time_ns);
    char *name = in_volume || *identity.name ? format_string("%s", in_volume ? module.name : identity.name)
                                             : format_string("image@%lx", found.address);
    image = image_map_add(&recording->map, found.address - pe.stripped, size + pe.stripped, name, time_ns);
    image_set_pe(image, copy, size);
    if (in_volume && module.type >= FFS_SEC_CORE && module.type <= FFS_DXE_CORE)
        image->role = ROLE_CORE;
    if (in_volume && (module.type == FFS_SMM || module.type == FFS_SMM_CORE))
        *vector_add(&guest->in_smm) = image;
}

void guest_find_caller(struct guest *guest, struct recording *recording, uint64_t address, uint64_t time_ns)
{
    uint64_t *unknown = &guest->unknown[address % UNKNOWN_ADDRESSES];
    if (*unknown == address)
        return;
    guest_find_image(guest, recording, address, time_ns);
    if (!image_map_find(&recording->map, address, time_ns))
        *unknown = address;
}

/*
 * The core also calls the boot manager's entry point and its event handlers, in DXE. The call that begins BDS
 * is the outermost, and its place in the core calls no other module.
 */
void guest_see_stack(struct guest *guest, const struct unwinder *unwinder, uint64_t time_ns)
{
    for (size_t i = 0; i + 1 < unwinder->depth; i++) {
        const struct stack_frame *caller = &unwinder->frames[i], *callee = caller + 1;
        if (!caller->image || caller->image->role != ROLE_CORE || !callee->image ||
            callee->image == caller->image)
            continue;
        const bool is_boot_manager = strcasestr(callee->image->name, MARK_BDS);
        if (is_boot_manager && unwinder->registers[i].sp > guest->call_of_bds.sp) {
            guest->call_of_bds = unwinder->registers[i];
            guest->phase_began_ns[PHASE_BDS] = time_ns;
        } else if (!is_boot_manager && unwinder->registers[i].ip == guest->call_of_bds.ip) {
            guest->phase_began_ns[PHASE_BDS] = 0;
        }
    }
}

bool guest_is_in_smm(const struct guest *guest, const struct boot_image *image)
{
    for (size_t i = 0; i < guest->in_smm.count; i++)
        if (guest->in_smm.items[i] == image)
            return true;
    return false;
}

/* The guest's RAM is large, and a series of boots would keep it all. */
void guest_free(struct guest *guest)
{
    if (guest->ram.bytes) {
        munmap((void *)guest->ram.bytes, guest->ram.size);
        close(guest->ram_file);
    }
    free(guest->in_smm.items);
    for (size_t i = 0; i < guest->copies.count; i++)
        free(guest->copies.items[i]);
    free(guest->copies.items);
}
