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

/* How well a file matches an image, from worst to best. */
enum match {
    MATCH_NONE,
    MATCH_OTHER_BUILD,
    MATCH_UNVERIFIED,
    MATCH_VERIFIED,
};

enum file_kind {
    KIND_ELF,
    KIND_PDB,
    KIND_PE,
    KIND_MAP,
};

struct candidate {
    const char *path;
    enum file_kind kind;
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

static bool open_candidate(struct candidate *candidate, const char *path, struct text *error)
{
    const struct mapping file = map_path(path);
    *candidate = (struct candidate){.path = path, .file = file};
    if (has_extension(path, ".map")) {
        candidate->kind = KIND_MAP;
        return map_read(&candidate->map, file, error);
    }
    if (has_extension(path, ".pdb")) {
        candidate->kind = KIND_PDB;
        bool has_guid = pdb_read_guid(file, candidate->guid, error);
        pe_format_guid(candidate->guid, candidate->build_id);
        return has_guid;
    }
    if (file.size >= 2 && pe_has_magic(file.bytes)) {
        candidate->kind = KIND_PE;
        return pe_parse(&candidate->pe, file.bytes, file.size, PE_FILE, error) &&
               (candidate->pe.symbol_count ||
                text_fail(error, "it has no symbols in it; give its .pdb, .debug or .map, or their folder"));
    }
    return (file.bytes && elf_open(&candidate->elf, file.bytes, file.size)) ||
           text_fail(error, "it is no whole PE or 64-bit ELF file, and is not named .pdb or .map");
}

/* Code with no calls has a fingerprint of 0, and can be matched only by name. */
static enum match match_code(struct bytes code, const struct image *image, bool same_name)
{
    if (code_fingerprint(code) != image->fingerprint)
        return same_name ? MATCH_OTHER_BUILD : MATCH_NONE;
    return image->fingerprint ? MATCH_VERIFIED : same_name ? MATCH_UNVERIFIED : MATCH_NONE;
}

/* Conversion from ELF to PE may move the code, so `*bias` comes from where the code starts in each. */
static enum match match_elf(const struct elf *elf, const struct image *image, bool same_name, uint64_t *bias)
{
    enum match best = MATCH_NONE;
    for (const Elf64_Shdr *section = elf->shdrs; section < elf->shdrs + elf->ehdr->e_shnum; section++) {
        struct bytes code =
            bytes_part(bytes_over(elf->bytes, elf->size), section->sh_offset, section->sh_size);
        enum match match =
            section->sh_flags & SHF_EXECINSTR ? match_code(code, image, same_name) : MATCH_NONE;
        if (match > best) {
            best = match;
            *bias = image->base + image->code_start - section->sh_addr;
        }
    }
    return best;
}

static enum match match_image(const struct candidate *candidate, const struct image *image, uint64_t *bias)
{
    const struct link_map *map = &candidate->map;
    bool same_name = same_stem(basename(candidate->path), image->name) || same_stem(map->module, image->name);
    *bias = image->base;
    if (candidate->kind == KIND_ELF)
        return match_elf(&candidate->elf, image, same_name, bias);
    if (candidate->kind == KIND_PE)
        return match_code(pe_at(&candidate->pe, candidate->pe.code), image, same_name);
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

static void add_source(symbol_sources *found, const struct candidate *candidate, struct symbol_source source)
{
    for (size_t i = 0; i < found->count; i++)
        if (found->items[i].image == source.image)
            return;
    source.path = format_string("%s", candidate->path);
    source.decorates_c_names = candidate->kind == KIND_PE && candidate->pe.machine != PE_MACHINE_X64;
    if (candidate->kind == KIND_MAP)
        map_read(&source.map, candidate->file,
                 NULL); /* a copy of its own: one map may match several images */
    else if (candidate->kind == KIND_PDB)
        source.object = format_string("/proc/self/fd/%d", pdb_make_stub(candidate->path, candidate->guid));
    else
        source.object = format_string("%s", candidate->path);
    *vector_add(found) = source;
}

/* A mismatch is an error if the user named the file, and only a remark if a search found it. */
static enum status try_file(symbol_sources *found, const struct profile *profile, const char *path,
                            bool named)
{
    struct candidate candidate;
    char message[128];
    struct text error = text_over(message, sizeof message);
    const bool opened = open_candidate(&candidate, path, &error);
    const struct image *refused = NULL;
    bool matches = false;
    for (size_t i = 0; opened && i < profile->images.count; i++) {
        struct symbol_source source = {.image = &profile->images.items[i]};
        enum match match = match_image(&candidate, source.image, &source.bias);
        source.verified = match == MATCH_VERIFIED;
        refused = match == MATCH_OTHER_BUILD ? source.image : refused;
        matches |= match >= MATCH_UNVERIFIED;
        if (match >= MATCH_UNVERIFIED)
            add_source(found, &candidate, source);
    }
    map_free(&candidate.map);

    void (*report)(const char *, ...) = named ? complain : remark;
    if (!opened)
        report("cannot use %s: %s", path, message);
    else if (!matches && refused)
        report("%s is of another build than the capture's %s", path, refused->name);
    else if (!matches && named)
        report("%s belongs to no image that was sampled", path);
    return matches ? STATUS_OK : STATUS_BAD_INPUT;
}

static bool is_wanted(const symbol_sources *found, const struct profile *profile, const char *name)
{
    for (size_t i = 0; i < found->count; i++)
        if (same_stem(name, found->items[i].image->name))
            return false;
    for (size_t i = 0; i < profile->images.count; i++)
        if (same_stem(name, profile->images.items[i].name))
            return true;
    return false;
}

/* An edk2 build tree names each module's files after the module. Extensions are in order of preference. */
static enum status search_folder(symbol_sources *found, const struct profile *profile, const char *folder)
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

/* For the capture of a program, or of a kernel with libbareperf.a in it. */
static enum status find_program(symbol_sources *found, const struct profile *profile, const char *path)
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
               (struct symbol_source){.image = image, .bias = image ? image->base : 0, .verified = true});
    return STATUS_OK;
}

static enum status find_in(symbol_sources *found, const struct profile *profile, const char *path)
{
    struct stat status;
    if (access(path, R_OK) != 0 || stat(path, &status) != 0)
        return fail(STATUS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    if (!profile_is_boot(profile) || !profile->images.count)
        return find_program(found, profile, path);
    return S_ISDIR(status.st_mode) ? search_folder(found, profile, path)
                                   : try_file(found, profile, path, true);
}

enum status sources_find(symbol_sources *found, const struct profile *profile, const struct texts *paths)
{
    enum status status = STATUS_OK;
    for (unsigned i = 0; status == STATUS_OK && i < paths->count; i++)
        status = find_in(found, profile, paths->items[i]);
    return status;
}

enum status sources_find_or_kept(symbol_sources *found, const struct profile *profile,
                                 const struct texts *paths)
{
    for (size_t i = 0; !paths->count && i < profile->images.count; i++) {
        char *kept = program_kept_path(profile->images.items[i].build_id);
        bool exists = kept && access(kept, R_OK) == 0;
        enum status status = exists ? find_in(found, profile, kept) : STATUS_OK;
        free(kept);
        if (exists)
            return status;
    }
    return paths->count
               ? sources_find(found, profile, paths)
               : fail(STATUS_BAD_INPUT,
                      "that needs the program's own file, and the cache does not have it: give --symbols");
}

void sources_free(symbol_sources *found)
{
    for (struct symbol_source *source = found->items; source < found->items + found->count; source++) {
        free(source->path);
        free(source->object);
        map_free(&source->map);
    }
    free(found->items);
}
