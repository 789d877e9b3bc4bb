#include "host/symbols/instances.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "host/symbols/symbolizer.h"

#define HEX          "0123456789abcdef"
#define HASH_DIGITS  16U
#define SHOWN_DIGITS 8U
#define NOTE_BYTES   (sizeof " (h)" - 1 + SHOWN_DIGITS)

struct hash {
    char digits[SHOWN_DIGITS + 1];
};

/* Empty if it has none. */
static struct hash hash_of(const char *name)
{
    struct hash hash = {""};
    for (const char *at = name; (at = strstr(at, "17h")); at++)
        if (strspn(at + 3, HEX) == HASH_DIGITS && at[3 + HASH_DIGITS] == 'E')
            memcpy(hash.digits, at + 3, SHOWN_DIGITS);
    return hash;
}

void instances_demangle(struct symbols symbols)
{
    struct hash *hashes = allocate(symbols.count, sizeof *hashes);
    json_t *by_name = json_object(); /* its hash, or `true` if it has several */
    for (size_t i = 0; i < symbols.count; i++)
        hashes[i] = hash_of(symbols.items[i].name);
    symbolize_demangle(symbols);

    for (size_t i = 0; i < symbols.count; i++) {
        const json_t *known = json_object_get(by_name, symbols.items[i].name);
        const bool differs =
            known && (json_is_true(known) || strcmp(json_string_value(known), hashes[i].digits) != 0);
        if (*hashes[i].digits)
            json_object_set_new_nocheck(by_name, symbols.items[i].name,
                                        differs ? json_true() : json_string(hashes[i].digits));
    }
    for (size_t i = 0; i < symbols.count; i++) {
        char *name = (char *)symbols.items[i].name;
        if (*hashes[i].digits && json_is_true(json_object_get(by_name, name))) {
            symbols.items[i].name = format_string("%s (h%s)", name, hashes[i].digits);
            free(name);
        }
    }
    json_decref(by_name);
    free(hashes);
}

/* Of the name without its hash; 0 if it has none. */
static size_t family_length(const char *name)
{
    const size_t length = strlen(name) > NOTE_BYTES ? strlen(name) - NOTE_BYTES : 0;
    return length && strncmp(name + length, " (h", 3) == 0 && strspn(name + length + 3, HEX) == SHOWN_DIGITS
               ? length
               : 0;
}

static void note_unmatched(json_t *families, struct symbols own, struct symbols other)
{
    json_t *others = json_object();
    for (size_t i = 0; i < other.count; i++)
        json_object_set_new_nocheck(others, other.items[i].name, json_true());
    for (size_t i = 0; i < own.count; i++) {
        const char *name = own.items[i].name;
        if (family_length(name) && !json_object_get(others, name))
            json_object_setn_new_nocheck(families, name, family_length(name), json_true());
    }
    json_decref(others);
}

static void join(const json_t *families, struct symbols symbols)
{
    for (size_t i = 0; i < symbols.count; i++) {
        char *name = (char *)symbols.items[i].name;
        if (family_length(name) && json_object_getn(families, name, family_length(name)))
            name[family_length(name)] = '\0';
    }
}

void instances_match(struct symbols before, struct symbols after)
{
    json_t *families = json_object();
    note_unmatched(families, before, after);
    note_unmatched(families, after, before);
    join(families, before);
    join(families, after);
    json_decref(families);
}
