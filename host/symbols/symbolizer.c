#include "host/symbols/symbolizer.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/program.h"
#include "host/symbols/sources.h"
#include "host/system/process.h"
#include "lib/bits.h"

struct answer {
    uint64_t address; /* in the capture */
    json_t *place;
};

typedef VECTOR(struct answer) answers;

static int by_address(const void *left, const void *right)
{
    uint64_t a = ((const struct answer *)left)->address, b = ((const struct answer *)right)->address;
    return (a > b) - (a < b);
}

static answers distinct_addresses(const struct profile *profile, const struct source *source)
{
    answers list = {0};
    size_t kept = 0;
    for (size_t i = 1; i < profile->frames.count; i++)
        if (profile_image(profile, profile->frames.items[i].address) == source->image)
            vector_add(&list)->address = profile->frames.items[i].address;
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, by_address);
    for (size_t i = 0; i < list.count; i++)
        if (!kept || list.items[kept - 1].address != list.items[i].address)
            list.items[kept++] = list.items[i];
    list.count = kept;
    return list;
}

/* It answers with a line of JSON for each address, which lists the inlined calls there from the innermost
 * out. */
static bool ask(answers *list, const struct source *source)
{
    arguments command = {0};
    int questions = memory_file(NULL, 0), replies = memory_file(NULL, 0);
    for (size_t i = 0; i < list->count; i++)
        dprintf(questions, "0x%lx\n", list->items[i].address - source->bias);
    lseek(questions, 0, SEEK_SET);

    arguments_add(&command, "llvm-symbolizer");
    arguments_add(&command, "--output-style=JSON");
    arguments_add(&command, "--obj=%s", source->object);
    arguments_add(&command, "--relative-address"); /* to a PE file's base */
    unsetenv("DEBUGINFOD_URLS");                   /* or it might send build IDs to a server */
    bool answered = process_run(&command, questions, replies, STDERR_FILENO);
    arguments_free(&command);
    close(questions);

    FILE *stream = fdopen(replies, "r");
    rewind(stream);
    for (size_t i = 0; answered && i < list->count; i++)
        list->items[i].place = json_loadf(stream, JSON_DISABLE_EOF_CHECK, NULL);
    fclose(stream);
    answered &= !list->count || !json_object_get(list->items[0].place, "Error");
    if (!answered)
        complain("llvm-symbolizer could not read %s", source->path);
    return answered;
}

static void release(answers *list)
{
    for (size_t i = 0; i < list->count; i++)
        json_decref(list->items[i].place);
    free(list->items);
}

static const char *text_of(const json_t *call, const char *key)
{
    const char *text = json_string_value(json_object_get(call, key));
    return text ? text : "";
}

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
    release(&list);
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
        const struct answer *answer = bsearch(&(struct answer){.address = profile->frames.items[i].address},
                                              list.items, list.count, sizeof *list.items, by_address);
        const json_t *innermost = answer ? json_array_get(json_object_get(answer->place, "Symbol"), 0) : NULL;
        if (!*text_of(innermost, "FileName"))
            continue;
        const char *name = basename(text_of(innermost, "FileName")), *backslash = strrchr(name, '\\');
        lines[i] = format_string("%s:%lld", backslash ? backslash + 1 : name,
                                 json_integer_value(json_object_get(innermost, "Line")));
        make_printable(lines[i]);
    }
    release(&list);
    return answered ? STATUS_OK : STATUS_FAILED;
}

static enum status add_lines(const struct profile *profile, const char *path, char **lines)
{
    sources found = {0};
    enum status status = sources_find(&found, profile, path);
    for (size_t i = 0; status == STATUS_OK && i < found.count; i++)
        if (found.items[i].object)
            status = add_lines_from(profile, &found.items[i], lines);
    sources_free(&found);
    return status;
}

enum status symbolize_lines(const struct profile *profile, const char *path, char ***lines)
{
    *lines = allocate(profile->frames.count, sizeof **lines);
    if (path)
        return add_lines(profile, path, *lines);

    for (size_t i = 0; i < profile->images.count; i++) {
        char *kept = program_kept_path(profile->images.items[i].build_id);
        bool found = kept && access(kept, R_OK) == 0;
        enum status status = found ? add_lines(profile, kept, *lines) : STATUS_OK;
        free(kept);
        if (found)
            return status;
    }
    return fail(STATUS_BAD_INPUT,
                "lines need the program's ELF file, and the cache does not have it: give --symbols");
}
