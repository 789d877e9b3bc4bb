#include "host/linux/stacks.h"

#include <stdlib.h>
#include <string.h>

#include "host/program/kept.h"
#include "host/symbols/functions.h"
#include "host/symbols/symbolizer.h"
#include "lib/base/bits.h"

/* Where the line has FUNCTION+0xOFFSET (FILE) or FILE+0xOFFSET, as app/linux/ending.c prints them; or NULL.
 */
static const char *find_place(const char *line)
{
    static const char *const forms[][2] = {{MESSAGE_PREFIX "thread ", " in "},
                                           {MESSAGE_PREFIX "  called ", " from "},
                                           {MESSAGE_PREFIX "  probably called ", " from "}};
    for (size_t i = 0; i < LENGTH(forms); i++) {
        const char *before = strstr(line, forms[i][1]);
        if (before && strncmp(line, forms[i][0], strlen(forms[i][0])) == 0)
            return before + strlen(forms[i][1]);
    }
    return NULL;
}

/* NULL unless just one of the files has that name. */
static const char *path_named(const struct gathering *given, const char *name)
{
    const char *found = NULL;
    for (size_t i = 0; i < given->files.count; i++) {
        if (strcmp(basename(given->files.items[i]), name) != 0)
            continue;
        if (found)
            return NULL;
        found = given->files.items[i];
    }
    return found;
}

/* The name is from malloc, or NULL. */
static struct symbol find_in_debug_file(const char *path, uint64_t address)
{
    struct elf elf;
    struct mapping file = map_path(path);
    char *debug_path =
        file.bytes && elf_open(&elf, file.bytes, file.size) ? kept_find_debug(&elf, path) : NULL;
    file = debug_path ? map_path(debug_path) : (struct mapping){0};
    free(debug_path);
    if (!file.bytes || !elf_open(&elf, file.bytes, file.size))
        return (struct symbol){0};
    const struct symbols symbols = symbols_from_elf(&elf, 0);
    const struct symbol *found = symbols_find(symbols, address);
    struct symbol function = {0};
    if (found) {
        char *name = format_string("%s", found->name);
        functions_drop_version(name);
        function = (struct symbol){found->address, found->size, name};
    }
    free(symbols.items);
    return function;
}

char *stacks_name_line(const char *line, const struct gathering *given)
{
    const char *place = find_place(line), *plus = place ? strstr(place, "+0x") : NULL;
    if (!plus)
        return NULL;
    char *rest, *word = format_string("%.*s", (int)(plus - place), place);
    const uint64_t offset = strtoull(plus + 1, &rest, 16);
    const char *path = *rest ? NULL : path_named(given, word);
    struct symbol function = path ? find_in_debug_file(path, offset)
                                  : (struct symbol){.name = *rest ? format_string("%s", word) : NULL};
    char *named = NULL;
    if (function.name) {
        symbolize_demangle((struct symbols){&function, 1});
        named =
            format_string("%.*s%s+0x%lx%s%s%s", (int)(place - line), line, function.name,
                          offset - function.address, path ? " (" : "", path ? word : rest, path ? ")" : "");
    }
    free((char *)function.name);
    free(word);
    return named;
}
