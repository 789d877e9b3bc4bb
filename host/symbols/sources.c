#include "host/symbols/sources.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/program/program.h"
#include "host/symbols/pdb.h"
#include "lib/base/bits.h"
#include "lib/object/image.h"

enum fit {
    FIT_NONE,
    FIT_OTHER_BUILD,
    FIT_UNVERIFIED,
    FIT_VERIFIED,
};

/* In order of preference. */
enum kind {
    KIND_ELF,
    KIND_PDB,
    KIND_PE,
    KIND_MAP,
};

struct candidate {
    const char *path;
    enum kind kind;
    struct mapping file;
    struct elf elf;
    struct pe pe;
    struct link_map map;
    uint8_t guid[PE_GUID_BYTES];
    char build_id[BUILD_ID_TEXT_SIZE];
};

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

static bool same_stem(const char *a, const char *b)
{
    size_t length = strcspn(a, ".");
    return length == strcspn(b, ".") && strncasecmp(a, b, length) == 0;
}

/* Returns NULL, or what is wrong. */
static const char *open_candidate(struct candidate *candidate, const char *path)
{
    const struct mapping file = map_path(path);
    const char *problem = NULL;
    *candidate = (struct candidate){.path = path, .file = file};
    if (has_extension(path, ".map")) {
        candidate->kind = KIND_MAP;
        problem = map_read(&candidate->map, file);
    } else if (has_extension(path, ".pdb")) {
        candidate->kind = KIND_PDB;
        problem = pdb_read_guid(file, candidate->guid);
        pe_format_guid(candidate->guid, candidate->build_id);
    } else if (file.size >= 2 && pe_has_magic(file.bytes)) {
        candidate->kind = KIND_PE;
        problem = pe_open(&candidate->pe, file.bytes, file.size, PE_FILE);
        if (!problem && !candidate->pe.symbol_count)
            problem = "it has no symbols in it; give its .pdb, .debug or .map, or their folder";
    } else if (!file.bytes || !elf_open(&candidate->elf, file.bytes, file.size)) {
        problem = "it is no whole PE or 64-bit ELF file, and is not named .pdb or .map";
    }
    return problem;
}

/* Code with no calls has no fingerprint, and then the name has to do. */
static enum fit fit_code(struct bytes code, const struct image *image, bool named_alike)
{
    if (code_fingerprint(code) != image->fingerprint)
        return named_alike ? FIT_OTHER_BUILD : FIT_NONE;
    return image->fingerprint ? FIT_VERIFIED : named_alike ? FIT_UNVERIFIED : FIT_NONE;
}

/* Converting ELF to PE may have moved the code, so `*bias` is taken from where it starts in each. */
static enum fit fit_elf(const struct elf *elf, const struct image *image, bool named_alike, uint64_t *bias)
{
    enum fit best = FIT_NONE;
    for (const Elf64_Shdr *section = elf->shdrs; section < elf->shdrs + elf->ehdr->e_shnum; section++) {
        struct bytes code =
            bytes_part(bytes_over(elf->bytes, elf->size), section->sh_offset, section->sh_size);
        enum fit fit = section->sh_flags & SHF_EXECINSTR ? fit_code(code, image, named_alike) : FIT_NONE;
        if (fit > best) {
            best = fit;
            *bias = image->base + image->code_start - section->sh_addr;
        }
    }
    return best;
}

static enum fit fit_of(const struct candidate *candidate, const struct image *image, uint64_t *bias)
{
    const struct link_map *map = &candidate->map;
    bool named_alike =
        same_stem(basename(candidate->path), image->name) || same_stem(map->module, image->name);
    *bias = image->base;
    if (candidate->kind == KIND_ELF)
        return fit_elf(&candidate->elf, image, named_alike, bias);
    if (candidate->kind == KIND_PE)
        return fit_code(pe_at(&candidate->pe, candidate->pe.code), image, named_alike);
    if (candidate->kind == KIND_PDB && strcmp(candidate->build_id, image->build_id) == 0 && *image->build_id)
        return FIT_VERIFIED;
    if (!named_alike)
        return FIT_NONE;
    if (candidate->kind == KIND_PDB)
        return *image->build_id ? FIT_OTHER_BUILD : FIT_UNVERIFIED;
    bool differs = (map->timestamp && image->timestamp && map->timestamp != image->timestamp) ||
                   map->symbols.items[map->symbols.count - 1].address > image->size;
    return differs ? FIT_OTHER_BUILD : FIT_UNVERIFIED;
}

static void add_source(sources *found, const struct candidate *candidate, struct source source)
{
    for (size_t i = 0; i < found->count; i++)
        if (found->items[i].image == source.image)
            return;
    source.path = format_string("%s", candidate->path);
    if (candidate->kind == KIND_MAP)
        map_read(&source.map, candidate->file);
    else if (candidate->kind == KIND_PDB)
        source.object = format_string("/proc/self/fd/%d", pdb_make_stub(candidate->path, candidate->guid));
    else
        source.object = format_string("%s", candidate->path);
    *vector_add(found) = source;
}

/* A file that the user named must fit. One that was only found is passed over, with a remark. */
static enum status try_file(sources *found, const struct profile *profile, const char *path, bool named)
{
    struct candidate candidate;
    const char *problem = open_candidate(&candidate, path);
    const struct image *refused = NULL;
    bool fits = false;
    for (size_t i = 0; !problem && i < profile->images.count; i++) {
        struct source source = {.image = &profile->images.items[i]};
        enum fit fit = fit_of(&candidate, source.image, &source.bias);
        source.verified = fit == FIT_VERIFIED;
        refused = fit == FIT_OTHER_BUILD ? source.image : refused;
        fits |= fit >= FIT_UNVERIFIED;
        if (fit >= FIT_UNVERIFIED)
            add_source(found, &candidate, source);
    }
    map_free(&candidate.map);

    void (*tell)(const char *, ...) = named ? complain : remark;
    if (problem)
        tell("cannot use %s: %s", path, problem);
    else if (!fits && refused)
        tell("%s is of another build than the capture's %s", path, refused->name);
    else if (!fits && named)
        tell("%s belongs to no image that was sampled", path);
    return fits ? STATUS_OK : STATUS_BAD_INPUT;
}

static bool is_wanted(const sources *found, const struct profile *profile, const char *name)
{
    for (size_t i = 0; i < found->count; i++)
        if (same_stem(name, found->items[i].image->name))
            return false;
    for (size_t i = 0; i < profile->images.count; i++)
        if (same_stem(name, profile->images.items[i].name))
            return true;
    return false;
}

/* An edk2 build tree names each module's files after the module. The best kind of file comes first. */
static enum status search_folder(sources *found, const struct profile *profile, const char *folder)
{
    static const char *const extensions[] = {".debug", ".pdb", ".dll", ".so", ".map"};
    for (size_t i = 0; i < LENGTH(extensions); i++) {
        FTS *walk =
            fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
        for (const FTSENT *entry; walk && (entry = fts_read(walk));)
            if ((entry->fts_info == FTS_F || entry->fts_info == FTS_SL) &&
                has_extension(entry->fts_name, extensions[i]) && is_wanted(found, profile, entry->fts_name))
                try_file(found, profile, entry->fts_path, false);
        if (walk)
            fts_close(walk);
    }
    return found->count ? STATUS_OK
                        : fail(STATUS_BAD_INPUT, "%s has no symbols for any image that was sampled", folder);
}

/* The capture of a program, or of a kernel with libbareperf.a in it. */
static enum status find_program(sources *found, const struct profile *profile, const char *path)
{
    struct candidate candidate = {.path = path, .file = map_path(path)};
    const struct image *image = NULL;
    if (!candidate.file.bytes || !elf_open(&candidate.elf, candidate.file.bytes, candidate.file.size))
        return fail(STATUS_BAD_INPUT, "%s is not a whole 64-bit ELF file", path);
    elf_build_id(&candidate.elf, candidate.build_id);
    for (size_t i = 0; i < profile->images.count; i++)
        if (*candidate.build_id && strcmp(profile->images.items[i].build_id, candidate.build_id) == 0)
            image = &profile->images.items[i];
    if (profile->images.count && !image)
        return fail(STATUS_BAD_INPUT, "%s is of another build than the capture's %s", path,
                    profile->images.items[0].name);
    add_source(found, &candidate,
               (struct source){.image = image, .bias = image ? image->base : 0, .verified = true});
    return STATUS_OK;
}

enum status sources_find(sources *found, const struct profile *profile, const char *path)
{
    struct stat status;
    if (access(path, R_OK) != 0 || stat(path, &status) != 0)
        return fail(STATUS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    if (!profile_is_boot(profile) || !profile->images.count)
        return find_program(found, profile, path);
    return S_ISDIR(status.st_mode) ? search_folder(found, profile, path)
                                   : try_file(found, profile, path, true);
}

enum status sources_find_or_kept(sources *found, const struct profile *profile, const char *path)
{
    for (size_t i = 0; !path && i < profile->images.count; i++) {
        char *kept = program_kept_path(profile->images.items[i].build_id);
        bool exists = kept && access(kept, R_OK) == 0;
        enum status status = exists ? sources_find(found, profile, kept) : STATUS_OK;
        free(kept);
        if (exists)
            return status;
    }
    return path ? sources_find(found, profile, path)
                : fail(STATUS_BAD_INPUT,
                       "that needs the program's own file, and the cache does not have it: give --symbols");
}

void sources_free(sources *found)
{
    for (struct source *source = found->items; source < found->items + found->count; source++) {
        free(source->path);
        free(source->object);
        map_free(&source->map);
    }
    free(found->items);
}
