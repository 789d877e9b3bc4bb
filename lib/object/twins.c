#include "lib/object/twins.h"

#include <stdlib.h>
#include <string.h>

#include "lib/object/suffix.h"

struct namesake {
    struct twin twin;
    const char *name;
    size_t unit; /* the index of its STT_FILE symbol; 0 if it has no file */
};

typedef VECTOR(struct namesake) namesakes;

/* With link-time optimisation, and for assembly, the symbol names a temporary file or none. */
static bool is_source(const char *file)
{
    const char *dot = strrchr(file, '.');
    return dot && strcmp(dot, ".o") != 0 && strcmp(dot, ".obj") != 0;
}

static namesakes find_namesakes(const struct elf *elf, const char *name)
{
    const struct elf_symbol_table table = elf_symbol_table(elf);
    const size_t length = suffix_start(name);
    namesakes found = {0};
    size_t unit = 0;
    for (size_t i = 0; i < table.count; i++) {
        const Elf64_Sym *entry = &table.entries[i];
        const char *other = elf_symbol_name(&table, entry);
        if (ELF64_ST_TYPE(entry->st_info) == STT_FILE)
            unit = *other ? i : 0;
        if (*other != *name || strncmp(other, name, length) != 0 || suffix_start(other) != length ||
            ELF64_ST_TYPE(entry->st_info) > STT_FUNC || !elf_find_code(elf, entry->st_value))
            continue;
        const bool is_local = ELF64_ST_BIND(entry->st_info) == STB_LOCAL;
        const char *file = is_local && unit ? elf_symbol_name(&table, &table.entries[unit]) : "";
        *vector_add(&found) =
            (struct namesake){{entry->st_value, is_source(file) ? file : NULL, !is_local && !other[length]},
                              other,
                              is_local ? unit : 0};
    }
    return found;
}

/* A clone belongs to the function in its own file, else to the global one, else to the first of its kind. */
static const struct namesake *original_of(const namesakes *all, const struct namesake *clone)
{
    const struct namesake *global = NULL, *first = NULL;
    if (!suffix_marks_clone(clone->name))
        return clone;
    for (const struct namesake *other = all->items; other < all->items + all->count; other++) {
        const bool is_clone = suffix_marks_clone(other->name);
        if (!suffix_same_numbers(other->name, clone->name))
            continue;
        if (!is_clone && other->unit == clone->unit)
            return other;
        if (!is_clone && !other->unit)
            global = other;
        if (!first && other->unit == clone->unit)
            first = other;
    }
    return global ? global : first;
}

struct twins twins_find(const struct elf *elf, const char *name, uint64_t address)
{
    const namesakes all = find_namesakes(elf, name);
    const struct namesake *self = NULL;
    struct twins twins = {0};
    for (size_t i = 0; !self && i < all.count; i++)
        if (all.items[i].twin.address == address)
            self = original_of(&all, &all.items[i]);
    for (size_t i = 0; self && i < all.count; i++) {
        const struct namesake *other = &all.items[i];
        if (other == self)
            twins.self = twins.all.count;
        if (other == self || (other->twin.address != self->twin.address && original_of(&all, other) == other))
            *vector_add(&twins.all) = other->twin;
    }
    free(all.items);
    return twins;
}

static bool is_separator(char c)
{
    return c == '/' || c == '\\';
}

static bool another_ends_with(const struct twins *twins, size_t self, const char *end)
{
    for (size_t i = 0; i < twins->all.count; i++) {
        const char *file = twins->all.items[i].file;
        if (i == self || !file || twins->all.items[i].is_global || strlen(file) < strlen(end))
            continue;
        const char *tail = file + strlen(file) - strlen(end);
        if (strcmp(tail, end) == 0 && (tail == file || is_separator(tail[-1])))
            return true;
    }
    return false;
}

bool twins_differ_in_file(const struct twins *twins)
{
    for (size_t i = 0; twins->all.count > 1 && i < twins->all.count; i++) {
        const struct twin *twin = &twins->all.items[i];
        if (!twin->is_global && (!twin->file || another_ends_with(twins, i, twin->file)))
            return false;
    }
    return true;
}

/* Moves back from `part`, which is in `path`, to the start of the part before. */
static const char *part_before(const char *path, const char *part)
{
    for (part -= part > path; part > path && !is_separator(part[-1]);)
        part--;
    return part;
}

static char *qualify(const struct twins *twins, const char *name)
{
    const char *file = twins->all.items[twins->self].file;
    if (!file)
        return format_string("%s (#%zu)", name, twins->self + 1);
    const char *last = part_before(file, file + strlen(file));
    for (const char *end = last;; end = part_before(file, end)) {
        if (!another_ends_with(twins, twins->self, end))
            return format_string("%s (%s)", name, end);
        if (end == file)
            return format_string("%s (%s #%zu)", name, last, twins->self + 1);
    }
}

char *twins_name(const struct twins *twins, const char *name)
{
    char *plain = suffix_drop_numbers(name);
    if (twins->all.count < 2 || twins->all.items[twins->self].is_global)
        return plain;
    char *qualified = qualify(twins, plain);
    free(plain);
    return qualified;
}
