#include "host/symbols/functions.h"

#include <stdlib.h>
#include <string.h>

#include "host/symbols/llvm.h"
#include "lib/base/bits.h"
#include "lib/object/twins.h"

static char *printable_copy(const char *text)
{
    char *copy = format_string("%s", text);
    make_printable(copy);
    return copy;
}

void functions_add_one(struct profile *profile, struct symbol function, const char *file)
{
    function.name = printable_copy(function.name);
    *vector_add(&profile->symbols) = function;
    if (file && *file)
        *vector_add(&profile->files) = (struct symbol){function.address, 1, printable_copy(file)};
}

/* With `only`, just those that it has a name for. */
static void forget_functions(struct profile *profile, const struct symbol_source *source,
                             const struct symbols *only)
{
    size_t kept = 0;
    for (size_t i = 0; i < profile->symbols.count; i++) {
        const struct symbol *symbol = &profile->symbols.items[i];
        if (source_holds(source, profile, symbol->address) && (!only || symbols_find(*only, symbol->address)))
            free((char *)symbol->name);
        else
            profile->symbols.items[kept++] = *symbol;
    }
    profile->symbols.count = kept;
}

static void add_from_map(struct profile *profile, const struct symbol_source *source)
{
    for (size_t i = 0; i < source->map.symbols.count; i++) {
        const struct symbol *symbol = &source->map.symbols.items[i];
        const struct symbol *file = symbols_find(source->map.files, symbol->address);
        const uint64_t size = min_u64(symbol->size, source->image->size - symbol->address);
        functions_add_one(profile, (struct symbol){source->bias + symbol->address, size, symbol->name},
                          file ? file->name : NULL);
    }
}

void functions_drop_version(char *name)
{
    char *version = strstr(name, "@@GLIBC_") ? strstr(name, "@@GLIBC_") : strstr(name, "@GLIBC_");
    if (version)
        memmove(version, strchrnul(version, ' '), strlen(strchrnul(version, ' ')) + 1);
}

static void add_elf_function(struct profile *profile, const struct symbol_source *source,
                             struct symbol function)
{
    const struct twins twins = twins_find(&source->elf, function.name, function.address - source->bias);
    if (!twins_differ_in_file(&twins)) {
        for (struct twin *twin = twins.all.items; twin < twins.all.items + twins.all.count; twin++) {
            const char *file = debug_info_file(source->debug_info, twin->address);
            twin->file = file ? file : twin->file;
        }
    }
    char *name = twins_name(&twins, function.name);
    functions_drop_version(name);
    function.name = name;
    functions_add_one(profile, function, twins.all.count == 1 ? twins.all.items[0].file : NULL);
    free(name);
    free(twins.all.items);
}

/* From the symbol table. The debug information also tells of functions that the linker dropped. */
static void add_from_elf(struct profile *profile, const struct symbol_source *source)
{
    const struct symbols all = symbols_from_elf(&source->elf, source->bias);
    bool *is_added = allocate(all.count, sizeof *is_added);
    /* The target knows a stripped program's other functions from its unwind table. A boot's are only guesses.
     */
    forget_functions(profile, source, profile_is_boot(profile) ? NULL : &all);
    for (size_t i = 1; i < profile->frames.count; i++) {
        const uint64_t address = profile->frames.items[i].address;
        const struct symbol *function = symbols_find(all, address);
        if (!function || is_added[function - all.items] || !source_holds(source, profile, address))
            continue;
        is_added[function - all.items] = true;
        add_elf_function(profile, source, *function);
    }
    free(is_added);
    free(all.items);
}

/* Neighbouring addresses with one name and one file become one symbol that spans them. */
static enum status add_from_llvm(struct profile *profile, const struct symbol_source *source)
{
    llvm_locations locations;
    const enum status status = llvm_symbolize(&locations, profile, source);
    const char *last_name = "", *last_file = "";
    uint64_t last_start = 0;
    for (size_t i = 0; i < locations.count; i++) {
        const uint64_t address = locations.items[i].address;
        const json_t *calls = llvm_calls_at(&locations, address);
        const json_t *outermost = json_array_get(calls, json_array_size(calls) - 1);
        const char *name = llvm_string(outermost, "FunctionName"), *file = llvm_string(outermost, "FileName");
        const uint64_t start = strtoull(llvm_string(outermost, "StartAddress"), NULL, 16) + source->bias;
        if (*name && strcmp(name, last_name) == 0 && start == last_start &&
            (start != source->bias || strcmp(file, last_file) == 0)) {
            struct symbol *last = &profile->symbols.items[profile->symbols.count - 1];
            last->size = address + 1 - last->address;
        } else if (*name) {
            const bool has_start =
                start != source->bias && start <= address && (!i || start > locations.items[i - 1].address);
            const uint64_t first = has_start ? start : address;
            functions_add_one(profile, (struct symbol){first, address + 1 - first, name}, file);
        }
        last_name = name;
        last_file = file;
        last_start = start;
    }
    llvm_locations_free(&locations);
    return status;
}

enum status functions_add(struct profile *profile, const struct symbol_source *source)
{
    enum status status = STATUS_OK;
    if (!source->debug_info)
        forget_functions(profile, source, NULL);
    if (source->debug_info)
        add_from_elf(profile, source);
    else if (source->object)
        status = add_from_llvm(profile, source);
    else
        add_from_map(profile, source);
    symbols_sort(profile_symbols(profile));
    return status;
}
