/* `annotate`: a function's instructions and source, from llvm-objdump, with each instruction's share. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "host/captures/capture.h"
#include "host/commands/commands.h"
#include "host/symbols/symbolizer.h"
#include "host/symbols/tool.h"
#include "lib/report/parts.h"

struct annotation {
    const struct symbol *symbol;
    struct cost total;
    VECTOR(struct hit {
        uint64_t address;
        struct cost cost;
    })
    hits;
};

/* The self cost of a function. Each sampled address is also added to `annotation`, unless that is NULL. */
static struct cost cost_in(const struct profile *profile, const struct profile_event *event,
                           const struct symbol *symbol, struct annotation *annotation)
{
    struct cost sum = {0};
    for (size_t frame = 0; frame < event->by_frame.count; frame++) {
        uint64_t address = profile->frames.items[frame].address;
        if (!event->by_frame.items[frame].samples || address - symbol->address >= symbol->size)
            continue;
        sum.weight += event->by_frame.items[frame].weight;
        sum.samples += event->by_frame.items[frame].samples;
        if (annotation)
            *vector_add(&annotation->hits) = (struct hit){address, event->by_frame.items[frame]};
    }
    return sum;
}

/* Of the functions of that name, with or without C++'s parameters, the one with the most samples. */
static const struct symbol *find_symbol(const struct profile *profile, const struct profile_event *event,
                                        const char *name)
{
    const size_t length = strlen(name);
    const struct symbol *best = NULL;
    uint64_t most = 0;
    for (const struct symbol *symbol = profile->symbols.items;
         symbol < profile->symbols.items + profile->symbols.count; symbol++) {
        if (strncmp(symbol->name, name, length) != 0 || (symbol->name[length] && symbol->name[length] != '('))
            continue;
        uint64_t samples = cost_in(profile, event, symbol, NULL).samples;
        best = samples > most ? symbol : best;
        most = samples > most ? samples : most;
    }
    return best;
}

static void print_line(char *line, const struct annotation *annotation, uint64_t bias)
{
    char *end;
    uint64_t address = strtoull(line, &end, 16) + bias;
    bool is_instruction =
        *end == ':' && end != line && address - annotation->symbol->address < annotation->symbol->size;
    struct cost cost = {0};
    for (size_t i = 0; is_instruction && i < annotation->hits.count; i++) {
        cost.weight +=
            annotation->hits.items[i].address == address ? annotation->hits.items[i].cost.weight : 0;
        cost.samples +=
            annotation->hits.items[i].address == address ? annotation->hits.items[i].cost.samples : 0;
    }
    for (char *c = line; *c; c++)
        *c = isspace((unsigned char)*c) ? ' ' : *c;
    make_printable(line);
    if (cost.samples)
        printf("%s%7.2f%%%s %8lu %s\n", colour(stdout, COLOUR_HOT),
               percent(cost.weight, annotation->total.weight), colour(stdout, COLOUR_PLAIN), cost.samples,
               line);
    else if (is_instruction || line[0] == ';')
        printf("%17s %s\n", "", line);
}

static enum status disassemble(const struct annotation *annotation, const char *path, uint64_t bias)
{
    arguments command = {0};

    for (const char *const *word =
             (const char *const[]){"llvm-objdump", "-d", "-S", "-C", "--no-show-raw-insn",
                                   "--x86-asm-syntax=intel", NULL};
         *word; word++)
        arguments_add(&command, "%s", *word);
    arguments_add(&command, "--start-address=0x%lx", annotation->symbol->address - bias);
    arguments_add(&command, "--stop-address=0x%lx",
                  annotation->symbol->address + annotation->symbol->size - bias);
    arguments_add(&command, "%s%s", *path == '/' ? "" : "./", path);

    FILE *stream;
    bool ran = tool_run(&command, "", true, &stream);
    char *line = NULL;
    size_t capacity = 0;
    printf("\n%8s %8s\n", "share", "samples");
    while (ran && getline(&line, &capacity, stream) > 0) {
        line[strcspn(line, "\r\n")] = '\0';
        print_line(line, annotation, bias);
    }
    free(line);
    fclose(stream);
    return ran ? STATUS_OK
               : fail(STATUS_FAILED, "llvm-objdump found no code in %s; give the image itself as --symbols",
                      path);
}

enum status command_annotate(const struct settings *settings)
{
    const struct capture *capture;
    const struct profile_event *event;
    if (capture_load(&capture, capture_input(settings), settings, false) != STATUS_OK ||
        capture_choose_event(capture, settings, &event) != STATUS_OK)
        return STATUS_BAD_INPUT;
    struct annotation annotation = {.symbol = find_symbol(capture->profile, event, settings->operands[0])};
    if (!annotation.symbol)
        return fail(STATUS_BAD_INPUT, "%s has no samples in a function named %s", capture->path,
                    settings->operands[0]);

    uint64_t bias;
    char *path;
    if (symbolize_code_file(capture->profile, &settings->symbols, annotation.symbol->address, &path, &bias) !=
        STATUS_OK)
        return STATUS_BAD_INPUT;
    annotation.total = cost_in(capture->profile, event, annotation.symbol, &annotation);
    printf(" %s: %s samples, %.2f%% of %s%s. A sample lands a few instructions after its event.\n",
           annotation.symbol->name, grouped(annotation.total.samples).chars,
           percent(annotation.total.weight, event->total.weight), event->record.name,
           event->record.flags & EVENT_MODELLED ? " (modelled)" : "");
    enum status status = disassemble(&annotation, path, bias);
    free(path);
    free(annotation.hits.items);
    return status == STATUS_OK ? capture_check_complete(capture) : status;
}
