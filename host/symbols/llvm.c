#include "host/symbols/llvm.h"

#include <stdlib.h>
#include <unistd.h>

#include "host/system/process.h"

static int by_address(const void *left, const void *right)
{
    uint64_t a = ((const struct answer *)left)->address, b = ((const struct answer *)right)->address;
    return (a > b) - (a < b);
}

answers distinct_addresses(const struct profile *profile, const struct source *source)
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
bool ask(answers *list, const struct source *source)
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

void answers_free(answers *list)
{
    for (size_t i = 0; i < list->count; i++)
        json_decref(list->items[i].place);
    free(list->items);
}

const char *text_of(const json_t *call, const char *key)
{
    const char *text = json_string_value(json_object_get(call, key));
    return text ? text : "";
}

const json_t *calls_at(const answers *list, uint64_t address)
{
    const struct answer *answer = list->count ? bsearch(&(struct answer){.address = address}, list->items,
                                                        list->count, sizeof *list->items, by_address)
                                              : NULL;
    return answer ? json_object_get(answer->place, "Symbol") : NULL;
}
