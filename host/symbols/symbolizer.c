#include "host/symbols/symbolizer.h"

#include <stdlib.h>
#include <string.h>

#include "host/symbols/llvm.h"
#include "lib/base/bits.h"
#include "lib/object/pe.h"

/* What a boot's capture says of an image's functions may be only guesses. */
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

static void add_from_map(struct profile *profile, const struct source *source)
{
    for (size_t i = 0; i < source->map.symbols.count; i++) {
        const struct symbol *symbol = &source->map.symbols.items[i];
        *vector_add(&profile->symbols) = (struct symbol){
            source->bias + symbol->address, min_u64(symbol->size, source->image->size - symbol->address),
            format_string("%s", symbol->name)};
    }
}

static enum status add_from_object(struct profile *profile, const struct source *source)
{
    answers list = distinct_addresses(profile, source);
    bool answered = ask(&list, source);

    /* Neighbouring addresses with one name become one symbol that spans them. */
    const size_t known = profile->symbols.count;
    struct symbol *last = NULL;
    for (const struct answer *answer = list.items; answer < list.items + list.count; answer++) {
        const json_t *calls = json_object_get(answer->place, "Symbol");
        const json_t *outermost = json_array_get(calls, json_array_size(calls) - 1);
        char *name = format_string("%s", text_of(outermost, "FunctionName"));
        make_printable(name);
        if (!*name || symbols_find((struct symbols){profile->symbols.items, known}, answer->address)) {
            last = NULL;
        } else if (last && strcmp(last->name, name) == 0) {
            last->size = answer->address + 1 - last->address;
        } else {
            uint64_t start = strtoull(text_of(outermost, "StartAddress"), NULL, 16) + source->bias;
            bool plausible = start != source->bias && start <= answer->address &&
                             (answer == list.items || start > answer[-1].address);
            start = plausible ? start : answer->address;
            last = vector_add(&profile->symbols);
            *last = (struct symbol){start, answer->address + 1 - start, format_string("%s", name)};
        }
        free(name);
    }
    answers_free(&list);
    return answered ? STATUS_OK : STATUS_FAILED;
}

enum status symbolize_functions(struct profile *profile, const char *path)
{
    sources found = {0};
    enum status status = sources_find(&found, profile, path);
    for (const struct source *source = found.items; status == STATUS_OK && source < found.items + found.count;
         source++) {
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

static enum status add_lines_from(const struct profile *profile, const struct source *source, char **lines)
{
    answers list = distinct_addresses(profile, source);
    bool answered = ask(&list, source);

    for (size_t i = 1; list.count && i < profile->frames.count; i++) {
        const json_t *innermost = json_array_get(calls_at(&list, profile->frames.items[i].address), 0);
        if (!*text_of(innermost, "FileName"))
            continue;
        const char *name = basename(text_of(innermost, "FileName")), *backslash = strrchr(name, '\\');
        lines[i] = format_string("%s:%lld", backslash ? backslash + 1 : name,
                                 json_integer_value(json_object_get(innermost, "Line")));
        make_printable(lines[i]);
    }
    answers_free(&list);
    return answered ? STATUS_OK : STATUS_FAILED;
}

enum status symbolize_lines(const struct profile *profile, const char *path, char ***lines)
{
    sources found = {0};
    enum status status = sources_find_or_kept(&found, profile, path);
    *lines = allocate(profile->frames.count, sizeof **lines);
    for (size_t i = 0; status == STATUS_OK && i < found.count; i++)
        if (found.items[i].object)
            status = add_lines_from(profile, &found.items[i], *lines);
    sources_free(&found);
    return status;
}

char *symbolize_code_file(const struct profile *profile, const char *path, uint64_t address, uint64_t *bias)
{
    sources found = {0};
    char *file = NULL;
    enum status status = sources_find_or_kept(&found, profile, path);
    for (const struct source *source = found.items;
         status == STATUS_OK && !file && source < found.items + found.count; source++) {
        struct mapping bytes = map_path(source->path);
        struct pe pe;
        if (source->image != profile_image(profile, address))
            continue;
        file = format_string("%s", source->path);
        *bias =
            source->bias -
            (bytes.bytes && pe_parse(&pe, bytes.bytes, bytes.size, PE_FILE, NULL) ? pe.preferred_base : 0);
    }
    if (status == STATUS_OK && !file)
        complain("no file has that function's code: give one with --symbols");
    sources_free(&found);
    return file;
}
