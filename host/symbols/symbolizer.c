#include "host/symbols/symbolizer.h"

#include <stdlib.h>
#include <string.h>

#include "host/symbols/llvm.h"
#include "lib/base/bits.h"
#include "lib/object/pe.h"

/* A boot's capture may only have guessed where the image's functions are. Real symbols replace them. */
static void forget_functions(struct profile *profile, const struct image *image)
{
    size_t kept = 0;
    for (size_t i = 0; i < profile->symbols.count; i++) {
        if (profile->symbols.items[i].address - image->base < image->size)
            free((char *)profile->symbols.items[i].name);
        else
            profile->symbols.items[kept++] = profile->symbols.items[i];
    }
    profile->symbols.count = kept;
}

static void add_from_map(struct profile *profile, const struct symbol_source *source)
{
    for (size_t i = 0; i < source->map.symbols.count; i++) {
        const struct symbol *symbol = &source->map.symbols.items[i];
        *vector_add(&profile->symbols) = (struct symbol){
            source->bias + symbol->address, min_u64(symbol->size, source->image->size - symbol->address),
            format_string("%s", symbol->name)};
    }
}

static enum status add_from_object(struct profile *profile, const struct symbol_source *source)
{
    llvm_locations locations;
    enum status status = llvm_symbolize(&locations, profile, source);

    /* Neighbouring addresses with one name become one symbol that spans them. */
    const size_t known = profile->symbols.count;
    struct symbol *last = NULL;
    for (const struct llvm_location *location = locations.items; location < locations.items + locations.count;
         location++) {
        const json_t *calls = llvm_calls_at(&locations, location->address);
        const json_t *outermost = json_array_get(calls, json_array_size(calls) - 1);
        char *name = format_string("%s", llvm_string(outermost, "FunctionName"));
        make_printable(name);
        if (!*name || symbols_find((struct symbols){profile->symbols.items, known}, location->address)) {
            last = NULL;
        } else if (last && strcmp(last->name, name) == 0) {
            last->size = location->address + 1 - last->address;
        } else {
            uint64_t start = strtoull(llvm_string(outermost, "StartAddress"), NULL, 16) + source->bias;
            bool plausible = start != source->bias && start <= location->address &&
                             (location == locations.items || start > location[-1].address);
            start = plausible ? start : location->address;
            last = vector_add(&profile->symbols);
            *last = (struct symbol){start, location->address + 1 - start, format_string("%s", name)};
        }
        free(name);
    }
    llvm_locations_free(&locations);
    return status;
}

static enum status add_functions(struct profile *profile, const struct texts *paths)
{
    symbol_sources found = {0};
    enum status status = sources_find(&found, profile, paths);
    for (const struct symbol_source *source = found.items;
         status == STATUS_OK && source < found.items + found.count; source++) {
        if (profile_is_boot(profile) && source->image)
            forget_functions(profile, source->image);
        if (source->object)
            status = add_from_object(profile, source);
        else if (source->image)
            add_from_map(profile, source);
        symbols_sort(profile_symbols(profile));
        if (source->verified || !source->image)
            continue;
        char *note = format_string("%s from %s, unverified: nothing shows that it is of the same build",
                                   source->image->name, basename(source->path));
        make_printable(note);
        *vector_add(&profile->facts) = (struct fact){format_string("symbols"), note};
    }
    sources_free(&found);
    return status;
}

enum status symbolize(struct profile *profile, const struct texts *paths, uint32_t **renumbered)
{
    enum status status = add_functions(profile, paths);
    if (status == STATUS_OK && renumbered)
        status = symbolize_inlines(profile, paths, renumbered);
    symbolize_demangle(profile);
    return status;
}

static enum status add_lines_from(const struct profile *profile, const struct symbol_source *source,
                                  char **lines)
{
    llvm_locations locations;
    enum status status = llvm_symbolize(&locations, profile, source);

    for (size_t i = 1; locations.count && i < profile->frames.count; i++) {
        const json_t *innermost =
            json_array_get(llvm_calls_at(&locations, profile->frames.items[i].address), 0);
        if (!*llvm_string(innermost, "FileName"))
            continue;
        const char *name = basename(llvm_string(innermost, "FileName")), *backslash = strrchr(name, '\\');
        lines[i] = format_string("%s:%lld", backslash ? backslash + 1 : name,
                                 json_integer_value(json_object_get(innermost, "Line")));
        make_printable(lines[i]);
    }
    llvm_locations_free(&locations);
    return status;
}

enum status symbolize_lines(const struct profile *profile, const struct texts *paths, char ***lines)
{
    symbol_sources found = {0};
    enum status status = sources_find_or_kept(&found, profile, paths);
    *lines = allocate(profile->frames.count, sizeof **lines);
    for (size_t i = 0; status == STATUS_OK && i < found.count; i++)
        if (found.items[i].object)
            status = add_lines_from(profile, &found.items[i], *lines);
    sources_free(&found);
    return status;
}

/* A disassembler shows a PE file at its preferred base. */
static uint64_t preferred_base(const char *path)
{
    struct mapping file = map_path(path);
    struct pe pe;
    return pe_parse(&pe, file.bytes, file.size, PE_FILE, NULL) ? pe.preferred_base : 0;
}

enum status symbolize_code_file(const struct profile *profile, const struct texts *paths, uint64_t address,
                                char **file, uint64_t *bias)
{
    symbol_sources found = {0};
    enum status status = sources_find_or_kept(&found, profile, paths);
    *file = NULL;
    for (size_t i = 0; status == STATUS_OK && !*file && i < found.count; i++) {
        if (found.items[i].image != profile_image(profile, address))
            continue;
        *file = format_string("%s", found.items[i].path);
        *bias = found.items[i].bias - preferred_base(*file);
    }
    sources_free(&found);
    if (status == STATUS_OK && !*file)
        return fail(STATUS_BAD_INPUT, "no file has that function's code: give one with --symbols");
    return status;
}
