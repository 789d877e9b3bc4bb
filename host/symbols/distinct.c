#include "host/symbols/distinct.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "host/symbols/instances.h"
#include "lib/object/suffix.h"
#include "lib/object/twins.h"

#define CLONE_NOTE " [clone " /* as c++filt writes a suffix */

struct placed {
    struct symbol *symbol;
    const struct image *image;
    size_t twin;
};

static void set_name(struct symbol *symbol, char *name)
{
    free((char *)symbol->name);
    symbol->name = name;
}

static const char *file_of(const struct profile *profile, const struct symbol *symbol)
{
    const struct symbol *file =
        symbols_find((struct symbols){profile->files.items, profile->files.count}, symbol->address);
    return file ? file->name : NULL;
}

static int by_name(const void *left, const void *right)
{
    const struct symbol *a = ((const struct placed *)left)->symbol,
                        *b = ((const struct placed *)right)->symbol;
    const int order = strcmp(a->name, b->name);
    return order ? order : (a->address > b->address) - (a->address < b->address);
}

/* A symbol may have been sent twice, and a PDB may give one function in pieces. */
static size_t add_twin(struct twins *twins, struct twin twin)
{
    for (size_t i = 0; i < twins->all.count; i++) {
        const struct twin *other = &twins->all.items[i];
        if (other->address == twin.address ||
            (other->file && twin.file && strcmp(other->file, twin.file) == 0))
            return i;
    }
    *vector_add(&twins->all) = twin;
    return twins->all.count - 1;
}

static void tell_apart(const struct profile *profile, struct placed *group, size_t count)
{
    struct twins twins = {0};
    for (size_t i = 0; i < count; i++)
        group[i].twin = add_twin(&twins, (struct twin){.address = group[i].symbol->address,
                                                       .file = file_of(profile, group[i].symbol)});
    for (size_t i = 0; i < count; i++) {
        twins.self = group[i].twin;
        set_name(group[i].symbol, twins_name(&twins, group[i].symbol->name));
    }
    free(twins.all.items);
}

void distinct_within(struct profile *profile)
{
    const size_t count = profile->symbols.count;
    struct placed *all = allocate(count, sizeof *all);
    symbols_sort((struct symbols){profile->files.items, profile->files.count});
    for (size_t i = 0; i < count; i++) {
        struct symbol *symbol = &profile->symbols.items[i];
        set_name(symbol, suffix_drop_numbers(symbol->name));
        all[i] = (struct placed){.symbol = symbol, .image = profile_image(profile, symbol->address)};
    }
    qsort(all, count, sizeof *all, by_name);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && all[end].image == all[first].image &&
                              strcmp(all[end].symbol->name, all[first].symbol->name) == 0;)
            end++;
        if (end - first > 1)
            tell_apart(profile, all + first, end - first);
    }
    free(all);
}

static char *without_clone_suffixes(const char *name)
{
    char *plain = format_string("%.*s%s", (int)suffix_start(name), name, name + strcspn(name, " "));
    for (char *note, *end; (note = strstr(plain, CLONE_NOTE)) && (end = strchr(note, ']'));)
        memmove(note, end + 1, strlen(end + 1) + 1);
    return plain;
}

/* `images` maps each name to the image that has it, or to `true` if several do. Names need not be UTF-8. */
static void join_clones(struct profile *profile, json_t *images)
{
    for (size_t i = 0; i < profile->symbols.count; i++) {
        struct symbol *symbol = &profile->symbols.items[i];
        set_name(symbol, without_clone_suffixes(symbol->name));
        const struct image *image = profile_is_boot(profile) ? profile_image(profile, symbol->address) : NULL;
        const json_t *known = json_object_get(images, symbol->name);
        const char *name = image ? image->name : "";
        const bool is_shared = known && (json_is_true(known) || strcmp(json_string_value(known), name) != 0);
        json_object_set_new_nocheck(images, symbol->name,
                                    is_shared ? json_true() : json_string_nocheck(name));
    }
}

static void qualify(struct profile *profile, const json_t *own_images, const json_t *other_images)
{
    for (size_t i = 0; i < profile->symbols.count; i++) {
        struct symbol *symbol = &profile->symbols.items[i];
        const char *file = file_of(profile, symbol);
        char *with_file = file ? format_string("%s (%s)", symbol->name, basename(file)) : NULL;
        if (with_file && json_object_get(other_images, with_file))
            set_name(symbol, with_file);
        else
            free(with_file);
        const struct image *image = profile_image(profile, symbol->address);
        if (image && (json_is_true(json_object_get(own_images, symbol->name)) ||
                      json_is_true(json_object_get(other_images, symbol->name))))
            set_name(symbol, format_string("%s!%s", image->name, symbol->name));
    }
}

void distinct_across(struct profile *before, struct profile *after)
{
    json_t *of_before = json_object(), *of_after = json_object();
    instances_match(profile_symbols(before), profile_symbols(after));
    join_clones(before, of_before);
    join_clones(after, of_after);
    qualify(before, of_before, of_after);
    qualify(after, of_after, of_before);
    json_decref(of_before);
    json_decref(of_after);
}
