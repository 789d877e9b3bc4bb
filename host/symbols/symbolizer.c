#include "host/symbols/symbolizer.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/program.h"
#include "host/system/process.h"

/* A file, and where the capture has it. */
struct source {
    const char *path;
    struct elf elf;
    const struct image *image; /* NULL if the capture's addresses are the file's own, as a kernel's are */
};

struct answer {
    uint64_t address; /* in the capture */
    json_t *place;
};

typedef VECTOR(struct answer) answers;

static enum status open_source(struct source *source, const struct profile *profile, const char *path)
{
    char build_id[BUILD_ID_TEXT_SIZE];
    struct mapping file = map_path(path);
    *source = (struct source){.path = path};
    if (access(path, R_OK) != 0)
        return fail(STATUS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    if (!file.bytes || !elf_open(&source->elf, file.bytes, file.size))
        return fail(STATUS_BAD_INPUT, "%s is not a whole 64-bit ELF file", path);

    elf_build_id(&source->elf, build_id);
    for (size_t i = 0; i < profile->images.count; i++)
        if (*build_id && strcmp(profile->images.items[i].build_id, build_id) == 0)
            source->image = &profile->images.items[i];
    if (profile->images.count && !source->image)
        return fail(STATUS_BAD_INPUT, "%s is of another build than the capture's %s", path,
                    profile->images.items[0].name);
    return STATUS_OK;
}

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
        dprintf(questions, "0x%lx\n", list->items[i].address - (source->image ? source->image->base : 0));
    lseek(questions, 0, SEEK_SET);

    arguments_add(&command, "llvm-symbolizer");
    arguments_add(&command, "--output-style=JSON");
    arguments_add(&command, "--obj=%s", source->path);
    unsetenv("DEBUGINFOD_URLS"); /* or it might send build IDs to a server */
    bool answered = process_run(&command, questions, replies, STDERR_FILENO);
    arguments_free(&command);
    close(questions);

    FILE *stream = fdopen(replies, "r");
    rewind(stream);
    for (size_t i = 0; answered && i < list->count; i++)
        list->items[i].place = json_loadf(stream, JSON_DISABLE_EOF_CHECK, NULL);
    fclose(stream);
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

enum status symbolize_functions(struct profile *profile, const char *elf_path)
{
    struct source source;
    if (open_source(&source, profile, elf_path) != STATUS_OK)
        return STATUS_BAD_INPUT;
    answers list = distinct_addresses(profile, &source);
    bool answered = ask(&list, &source);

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
            uint64_t start = strtoull(text_of(outermost, "StartAddress"), NULL, 16) +
                             (source.image ? source.image->base : 0);
            bool plausible =
                start && start <= answer->address && (answer == list.items || start > answer[-1].address);
            start = plausible ? start : answer->address;
            last = vector_add(&profile->symbols);
            *last = (struct symbol){start, answer->address + 1 - start, format_string("%s", name)};
        }
        free(name);
    }
    symbols_sort(profile_symbols(profile));
    release(&list);
    return answered ? STATUS_OK : STATUS_FAILED;
}

static enum status add_lines(const struct profile *profile, const char *path, char **lines)
{
    struct source source;
    if (open_source(&source, profile, path) != STATUS_OK)
        return STATUS_BAD_INPUT;
    answers list = distinct_addresses(profile, &source);
    bool answered = ask(&list, &source);

    for (size_t i = 1; list.count && i < profile->frames.count; i++) {
        const struct answer *answer = bsearch(&(struct answer){.address = profile->frames.items[i].address},
                                              list.items, list.count, sizeof *list.items, by_address);
        const json_t *innermost = answer ? json_array_get(json_object_get(answer->place, "Symbol"), 0) : NULL;
        if (!*text_of(innermost, "FileName"))
            continue;
        lines[i] = format_string("%s:%lld", basename(text_of(innermost, "FileName")),
                                 json_integer_value(json_object_get(innermost, "Line")));
        make_printable(lines[i]);
    }
    release(&list);
    return answered ? STATUS_OK : STATUS_FAILED;
}

enum status symbolize_lines(const struct profile *profile, const char *elf_path, char ***lines)
{
    *lines = allocate(profile->frames.count, sizeof **lines);
    if (elf_path)
        return add_lines(profile, elf_path, *lines);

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
