#include "host/symbols/llvm.h"

#include <stdlib.h>

#include "host/symbols/tool.h"

static int by_address(const void *left, const void *right)
{
    uint64_t a = ((const struct llvm_location *)left)->address,
             b = ((const struct llvm_location *)right)->address;
    return (a > b) - (a < b);
}

static llvm_locations distinct_addresses(const struct profile *profile, const struct symbol_source *source)
{
    llvm_locations locations = {0};
    size_t kept = 0;
    const uint64_t lowest = source->debug_info ? debug_info_dropped_end(source->debug_info) : 0;
    for (size_t i = 1; i < profile->frames.count; i++) {
        const uint64_t address = profile->frames.items[i].address;
        if (source_holds(source, profile, address) && address - source->bias >= lowest)
            vector_add(&locations)->address = address;
    }
    if (locations.count)
        qsort(locations.items, locations.count, sizeof *locations.items, by_address);
    for (size_t i = 0; i < locations.count; i++)
        if (!kept || locations.items[kept - 1].address != locations.items[i].address)
            locations.items[kept++] = locations.items[i];
    locations.count = kept;
    return locations;
}

static char *address_lines(const llvm_locations *locations, uint64_t bias)
{
    char *lines;
    size_t size;
    FILE *out = open_memstream(&lines, &size);
    for (size_t i = 0; i < locations->count; i++)
        fprintf(out, "0x%lx\n", locations->items[i].address - bias);
    fclose(out);
    return lines;
}

enum status llvm_symbolize(llvm_locations *locations, const struct profile *profile,
                           const struct symbol_source *source)
{
    arguments command = {0};
    arguments_add(&command, "llvm-symbolizer");
    arguments_add(&command, "--output-style=JSON"); /* one object for each address */
    arguments_add(&command, "--obj=%s", source->object);
    arguments_add(&command, "--relative-address"); /* to a PE file's base */
    /* symbolize_demangle() does that better, but cannot tell that a C name was decorated, as in _name@8. */
    if (!source->decorates_c_names)
        arguments_add(&command, "--no-demangle");

    FILE *replies;
    *locations = distinct_addresses(profile, source);
    char *addresses = address_lines(locations, source->bias);
    bool ran = tool_run(&command, addresses, false, &replies);
    for (size_t i = 0; ran && i < locations->count; i++)
        locations->items[i].reply = json_loadf(replies, JSON_DISABLE_EOF_CHECK, NULL);
    fclose(replies);
    free(addresses);
    if (!ran || (locations->count && json_object_get(locations->items[0].reply, "Error")))
        return fail(STATUS_FAILED, "llvm-symbolizer could not read %s", source->path);
    return STATUS_OK;
}

void llvm_locations_free(llvm_locations *locations)
{
    for (size_t i = 0; i < locations->count; i++)
        json_decref(locations->items[i].reply);
    free(locations->items);
}

const char *llvm_string(const json_t *call, const char *key)
{
    const char *text = json_string_value(json_object_get(call, key));
    return text ? text : "";
}

const json_t *llvm_calls_at(const llvm_locations *locations, uint64_t address)
{
    const struct llvm_location *location =
        locations->count ? bsearch(&(struct llvm_location){.address = address}, locations->items,
                                   locations->count, sizeof *locations->items, by_address)
                         : NULL;
    return location ? json_object_get(location->reply, "Symbol") : NULL;
}
