#include "host/symbols/map.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/alloc.h"

#define MAX_FOLDED_NAME 200U
#define SPACES          " \t"
#define BASE_KEY        "Preferred load address is "

/* Reads the hexadecimal number after `key`, if the line has that. */
static bool read_after(const char *line, const char *key, uint64_t *value)
{
    const char *found = strstr(line, key);
    if (found)
        *value = strtoull(found + strlen(key), NULL, 16);
    return found;
}

static char *printable_copy(const char *text)
{
    char *copy = format_string("%s", text);
    make_printable(copy);
    return copy;
}

/*
 * " 0001:00000010  name  0000000180001010 f  Library:object.obj". Section 0 has the absolute symbols. Names
 * such as $LN3 and .text are labels and sections. This overwrites `line`.
 */
static bool read_symbol(char *line, uint64_t base, struct symbol *symbol, struct symbol *file)
{
    char *rest, *end;
    const char *place = strtok_r(line, SPACES, &rest), *name = strtok_r(NULL, SPACES, &rest);
    const char *address = strtok_r(NULL, SPACES, &rest), *object = "";
    if (!address || strlen(place) != 13 || place[4] != ':' || !strtoul(place, NULL, 16) ||
        strchr("$.", *name))
        return false;
    symbol->address = strtoull(address, &end, 16) - base;
    if (*end || symbol->address > UINT32_MAX)
        return false;
    for (const char *word; (word = strtok_r(NULL, SPACES, &rest));)
        object = word;
    symbol->name = printable_copy(name);
    *file = (struct symbol){symbol->address, 1, printable_copy(object)};
    return true;
}

/* Sorts, joins the names of symbols at one address, and extends each symbol to the next. */
static void merge_folded(struct symbols *symbols)
{
    size_t kept = 0;
    symbols_sort(*symbols);
    for (size_t i = 0; i < symbols->count; i++) {
        struct symbol symbol = symbols->items[i], *last = kept ? &symbols->items[kept - 1] : NULL;
        if (!last || last->address != symbol.address) {
            if (last)
                last->size = symbol.address - last->address;
            symbols->items[kept++] = (struct symbol){symbol.address, UINT32_MAX, symbol.name};
            continue;
        }
        if (strlen(last->name) < MAX_FOLDED_NAME) {
            char *both = format_string("%s = %s", last->name, symbol.name);
            free((char *)last->name);
            last->name = both;
        }
        free((char *)symbol.name);
    }
    symbols->count = kept;
}

bool map_read(struct link_map *map, struct mapping file, struct text *error)
{
    VECTOR(struct symbol) symbols = {0}, files = {0};
    bool has_base = false, has_entry = false;
    uint64_t base = 0;
    char *text = allocate(file.size + 1, 1), *rest = text;
    if (file.size)
        memcpy(text, file.bytes, file.size);

    *map = (struct link_map){0};
    sscanf(text, "%63s", map->module);
    bool ends_in_newline = file.size && text[file.size - 1] == '\n' && strlen(text) == file.size;
    for (char *line; (line = strsep(&rest, "\r\n"));) {
        struct symbol symbol = {0}, file_of_symbol;
        read_after(line, "Timestamp is ", &map->timestamp);
        if (read_after(line, BASE_KEY, &base)) {
            has_base = true;
            map->is_32_bit = strcspn(strstr(line, BASE_KEY) + strlen(BASE_KEY), SPACES) == 8;
        }
        has_entry |= strstr(line, "entry point at") != NULL;
        if (has_base && read_symbol(line, base, &symbol, &file_of_symbol)) {
            *vector_add(&symbols) = symbol;
            *vector_add(&files) = file_of_symbol;
        }
    }
    free(text);
    map->symbols = (struct symbols){symbols.items, symbols.count};
    map->files = (struct symbols){files.items, files.count};
    symbols_sort(map->files);
    merge_folded(&map->symbols);
    if (!has_base)
        return text_fail(error, "it is not a map from Microsoft's linker or lld-link");
    return (has_entry && ends_in_newline && symbols.count) ||
           text_fail(error, "the map is cut short or corrupt");
}

void map_free(struct link_map *map)
{
    for (size_t i = 0; i < map->symbols.count; i++)
        free((char *)map->symbols.items[i].name);
    for (size_t i = 0; i < map->files.count; i++)
        free((char *)map->files.items[i].name);
    free(map->symbols.items);
    free(map->files.items);
}
