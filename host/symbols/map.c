#include "host/symbols/map.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/alloc.h"

#define MAX_FOLDED_NAME 200U

/* Reads the hexadecimal number after `key`, if the line has that. */
static bool read_after(const char *line, const char *key, uint64_t *value)
{
    const char *found = strstr(line, key);
    if (found)
        *value = strtoull(found + strlen(key), NULL, 16);
    return found;
}

/* " 0001:00000010  name  0000000180001010 f  Library:object.obj". Section 0 has the absolute symbols. */
static bool read_symbol(const char *line, uint64_t base, struct symbol *symbol)
{
    char place[16], name[512], address[20], *end;
    if (sscanf(line, "%15s %511s %19s", place, name, address) != 3 || strlen(place) != 13 ||
        place[4] != ':' || !strtoul(place, NULL, 16))
        return false;
    symbol->address = strtoull(address, &end, 16) - base;
    if (*end || symbol->address > UINT32_MAX)
        return false;
    make_printable(name);
    symbol->name = format_string("%s", name);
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
    VECTOR(struct symbol) symbols = {0};
    bool has_base = false, has_entry = false;
    uint64_t base = 0;
    char *text = allocate(file.size + 1, 1), *rest = text;
    if (file.size)
        memcpy(text, file.bytes, file.size);

    *map = (struct link_map){0};
    sscanf(text, "%63s", map->module);
    bool ends_in_newline = file.size && text[file.size - 1] == '\n' && strlen(text) == file.size;
    for (const char *line; (line = strsep(&rest, "\r\n"));) {
        struct symbol symbol = {0};
        read_after(line, "Timestamp is ", &map->timestamp);
        has_base |= read_after(line, "Preferred load address is ", &base);
        has_entry |= strstr(line, "entry point at") != NULL;
        if (has_base && read_symbol(line, base, &symbol))
            *vector_add(&symbols) = symbol;
    }
    free(text);
    map->symbols = (struct symbols){symbols.items, symbols.count};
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
    free(map->symbols.items);
}
