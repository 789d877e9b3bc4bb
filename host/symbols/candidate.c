#include "host/symbols/candidate.h"

#include <stdlib.h>
#include <string.h>

#include "host/symbols/elf_file.h"
#include "host/symbols/fit.h"
#include "host/symbols/pdb.h"
#include "lib/base/bits.h"

#define PAGE               4096U
#define CONVINCING_CALLERS 8U

bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

/* An image's name may end with "#2". */
bool same_stem(const char *a, const char *b)
{
    size_t length = strcspn(a, ".#");
    return length == strcspn(b, ".#") && strncasecmp(a, b, length) == 0;
}

bool candidate_open(struct candidate *candidate, const char *path, struct text *error)
{
    const struct mapping file = map_path(path);
    *candidate = (struct candidate){.path = path, .file = file};
    if (has_extension(path, ".map")) {
        candidate->kind = KIND_MAP;
        const bool is_map = map_read(&candidate->map, file, error);
        candidate->machine = candidate->map.is_32_bit ? PE_MACHINE_I386 : 0;
        return is_map;
    }
    if (has_extension(path, ".pdb")) {
        candidate->kind = KIND_PDB;
        const bool is_pdb = pdb_identify(file, candidate->guid, &candidate->machine, error);
        pe_format_guid(candidate->guid, candidate->build_id);
        return is_pdb;
    }
    if (file.size >= 2 && pe_has_magic(file.bytes)) {
        candidate->kind = KIND_PE;
        const bool is_pe = pe_parse(&candidate->pe, file.bytes, file.size, PE_FILE, error);
        candidate->machine = candidate->pe.machine;
        return is_pe &&
               (candidate->pe.symbol_count ||
                text_fail(error, "it has no symbols in it; give its .pdb, .debug or .map, or their folder"));
    }
    if (file.size < SELFMAG || memcmp(file.bytes, ELFMAG, SELFMAG) != 0)
        return text_fail(error, "it is no PE or ELF file, and is not named .pdb or .map");
    if (!elf_file_open(&candidate->elf, file, error))
        return false;
    candidate->machine = candidate->elf.ehdr->e_machine == EM_386 ? PE_MACHINE_I386 : PE_MACHINE_X64;
    return elf_symbol_table(&candidate->elf).count || text_fail(error, "it has no symbols in it");
}

/* Code with no calls has a fingerprint of 0, and can be matched only by name. */
static enum match match_code(struct bytes code, const struct profile *profile, const struct image *image,
                             bool same_name)
{
    const uint32_t fingerprint = profile->version == 1               ? code_fingerprint_version_1(code)
                                 : image->machine == PE_MACHINE_I386 ? code_fingerprint_32_bit(code)
                                                                     : code_fingerprint(code);
    if (fingerprint != image->fingerprint)
        return same_name ? MATCH_OTHER_BUILD : MATCH_NONE;
    return image->fingerprint ? MATCH_VERIFIED : same_name ? MATCH_UNVERIFIED : MATCH_NONE;
}

/* Version 1's fingerprint depends on how far the PE section was padded. */
static bool matches_when_padded(struct bytes code, const struct image *image)
{
    const size_t size = bytes_left(&code);
    uint8_t *padded = memcpy(allocate(size + PAGE, 1), code.next, size);
    bool matches = false;
    for (uint64_t alignment = 2; !matches && alignment <= PAGE; alignment *= 2)
        matches =
            code_fingerprint_version_1(bytes_over(padded, align_up(size, alignment))) == image->fingerprint;
    free(padded);
    return matches && image->fingerprint;
}

/* It also changes with any address that the code has written into itself. */
static bool fits_exactly(const struct profile *profile, const struct elf *elf, uint64_t bias)
{
    const struct fit fit = fit_measure(profile, elf, bias);
    return fit.callers >= CONVINCING_CALLERS && !fit.misplaced;
}

/* Conversion from ELF to PE may move the code, so `*bias` comes from where the code starts in each. */
static enum match match_elf(const struct elf *elf, const struct profile *profile, const struct image *image,
                            bool same_name, uint64_t *bias)
{
    enum match best = MATCH_NONE;
    for (const Elf64_Shdr *section = elf->shdrs; section < elf->shdrs + elf->ehdr->e_shnum; section++) {
        if (!(section->sh_flags & SHF_EXECINSTR))
            continue;
        const uint64_t its_bias = image->base + image->code_start - section->sh_addr;
        enum match match = match_code(elf_file_section(elf, section), profile, image, same_name);
        if (match == MATCH_OTHER_BUILD && profile->version == 1 && section->sh_type == SHT_PROGBITS)
            match = matches_when_padded(elf_file_section(elf, section), image) ? MATCH_VERIFIED
                    : fits_exactly(profile, elf, its_bias)                     ? MATCH_UNVERIFIED
                                                                               : MATCH_OTHER_BUILD;
        /* A kernel's sections are images of their own, each where the file has it. */
        if (match > best || (match == best && !(uint32_t)its_bias)) {
            best = match;
            *bias = its_bias;
        }
    }
    return best;
}

static enum match match_build(const struct candidate *candidate, const struct profile *profile,
                              const struct image *image, uint64_t *bias)
{
    const struct link_map *map = &candidate->map;
    bool same_name = same_stem(basename(candidate->path), image->name) || same_stem(map->module, image->name);
    *bias = image->base;
    if (candidate->kind == KIND_ELF)
        return match_elf(&candidate->elf, profile, image, same_name, bias);
    if (candidate->kind == KIND_PE)
        return match_code(pe_at(&candidate->pe, candidate->pe.code), profile, image, same_name);
    if (candidate->kind == KIND_PDB && strcmp(candidate->build_id, image->build_id) == 0 && *image->build_id)
        return MATCH_VERIFIED;
    if (!same_name)
        return MATCH_NONE;
    if (candidate->kind == KIND_PDB)
        return *image->build_id ? MATCH_OTHER_BUILD : MATCH_UNVERIFIED;
    bool differs = (map->timestamp && image->timestamp && map->timestamp != image->timestamp) ||
                   map->symbols.items[map->symbols.count - 1].address > image->size;
    return differs ? MATCH_OTHER_BUILD : MATCH_UNVERIFIED;
}

enum match candidate_match(const struct candidate *candidate, const struct profile *profile,
                           const struct image *image, uint64_t *bias)
{
    const enum match match = match_build(candidate, profile, image, bias);
    /* A 64-bit kernel may come in a 32-bit file, as Multiboot loaders take no other. */
    const bool is_kernel = candidate->kind == KIND_ELF && !image->code_start;
    const bool is_foreign =
        candidate->machine && candidate->machine != PE_MACHINE_X64 && candidate->machine != PE_MACHINE_I386;
    const bool differs = is_foreign || (candidate->machine && image->machine &&
                                        candidate->machine != image->machine && !is_kernel);
    return differs && match != MATCH_NONE && match != MATCH_VERIFIED ? MATCH_OTHER_ARCHITECTURE : match;
}
