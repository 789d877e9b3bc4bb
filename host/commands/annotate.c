/* `annotate`: a function's instructions and source, from llvm-objdump, with each instruction's share. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/captures/capture.h"
#include "host/commands/commands.h"
#include "host/symbols/symbolizer.h"
#include "host/system/process.h"
#include "lib/report/parts.h"

struct listing {
    const struct symbol *symbol;
    struct cost total;
    VECTOR(struct hit {
        uint64_t address;
        struct cost cost;
    })
    hits;
};

static struct cost cost_in(const struct profile *profile, const struct profile_event *event,
                           const struct symbol *symbol, struct listing *listing)
{
    struct cost sum = {0};
    for (size_t frame = 0; frame < event->by_frame.count; frame++) {
        uint64_t address = profile->frames.items[frame].address;
        if (!event->by_frame.items[frame].samples || address - symbol->address >= symbol->size)
            continue;
        sum.weight += event->by_frame.items[frame].weight;
        sum.samples += event->by_frame.items[frame].samples;
        if (listing)
            *vector_add(&listing->hits) = (struct hit){address, event->by_frame.items[frame]};
    }
    return sum;
}

/* Of the functions of that name, with or without C++'s parameters, the one with the most samples. */
static const struct symbol *find_symbol(const struct profile *profile, const struct profile_event *event,
                                        const char *name)
{
    const struct symbol *best = NULL;
    uint64_t most = 0;
    for (const struct symbol *symbol = profile->symbols.items;
         symbol < profile->symbols.items + profile->symbols.count; symbol++) {
        if (strncmp(symbol->name, name, strlen(name)) != 0 || !strchr("(", symbol->name[strlen(name)]))
            continue;
        uint64_t samples = cost_in(profile, event, symbol, NULL).samples;
        best = samples > most ? symbol : best;
        most = samples > most ? samples : most;
    }
    return best;
}

static void print_line(char *line, const struct listing *listing, uint64_t bias)
{
    char *end;
    uint64_t address = strtoull(line, &end, 16) + bias;
    bool is_instruction =
        *end == ':' && end != line && address - listing->symbol->address < listing->symbol->size;
    struct cost cost = {0};
    for (size_t i = 0; is_instruction && i < listing->hits.count; i++) {
        cost.weight += listing->hits.items[i].address == address ? listing->hits.items[i].cost.weight : 0;
        cost.samples += listing->hits.items[i].address == address ? listing->hits.items[i].cost.samples : 0;
    }
    for (char *c = line; *c; c++)
        *c = isspace((unsigned char)*c) ? ' ' : *c;
    make_printable(line);
    if (cost.samples)
        printf("%s%7.2f%%%s %8lu %s\n", colour(stdout, COLOUR_HOT),
               percent(cost.weight, listing->total.weight), colour(stdout, COLOUR_PLAIN), cost.samples, line);
    else if (is_instruction || line[0] == ';')
        printf("%17s %s\n", "", line);
}

static enum status disassemble(const struct listing *listing, const char *path, uint64_t bias)
{
    arguments command = {0};
    int nothing = memory_file(NULL, 0), text = memory_file(NULL, 0);
    for (const char *const *word =
             (const char *const[]){"llvm-objdump", "-d", "-S", "-C", "--no-show-raw-insn",
                                   "--x86-asm-syntax=intel", NULL};
         *word; word++)
        arguments_add(&command, "%s", *word);
    arguments_add(&command, "--start-address=0x%lx", listing->symbol->address - bias);
    arguments_add(&command, "--stop-address=0x%lx", listing->symbol->address + listing->symbol->size - bias);
    arguments_add(&command, "%s%s", *path == '/' ? "" : "./", path);
    unsetenv("DEBUGINFOD_URLS");
    bool ran = process_run(&command, nothing, text, nothing);
    arguments_free(&command);

    FILE *stream = fdopen(text, "r");
    char *line = NULL;
    size_t capacity = 0;
    rewind(stream);
    printf("\n%8s %8s\n", "share", "samples");
    while (ran && getline(&line, &capacity, stream) > 0) {
        line[strcspn(line, "\r\n")] = '\0';
        print_line(line, listing, bias);
    }
    free(line);
    fclose(stream);
    return ran ? STATUS_OK
               : fail(STATUS_FAILED, "llvm-objdump found no code in %s; give the image itself as --symbols",
                      path);
}

enum status command_annotate(const struct settings *settings)
{
    const struct capture *capture = capture_load(capture_input(settings), settings, false);
    const struct profile_event *event = capture ? capture_choose_event(capture, settings) : NULL;
    if (!event)
        return STATUS_BAD_INPUT;
    struct listing listing = {.symbol = find_symbol(capture->profile, event, settings->operands[0])};
    if (!listing.symbol)
        return fail(STATUS_BAD_INPUT, "%s has no samples in a function named %s", capture->path,
                    settings->operands[0]);

    uint64_t bias;
    char *path = symbolize_code_file(capture->profile, settings->symbols, listing.symbol->address, &bias);
    if (!path)
        return STATUS_BAD_INPUT;
    listing.total = cost_in(capture->profile, event, listing.symbol, &listing);
    printf(" %s: %s samples, %.2f%% of %s%s. A sample lands a few instructions after its event.\n",
           listing.symbol->name, grouped(listing.total.samples).chars,
           percent(listing.total.weight, event->total.weight), event->record.name,
           event->record.flags & EVENT_MODELLED ? " (modelled)" : "");
    enum status status = disassemble(&listing, path, bias);
    free(path);
    free(listing.hits.items);
    return status == STATUS_OK ? capture_judge(capture) : status;
}
