/* One event's samples, summed by the chain of functions that they were in. */
#include <stdlib.h>

#include "lib/report/parts.h"

/* Frames that differ only in where within each function they are. Chain 0 is the empty one. */
struct chain {
    const struct symbol *symbol;
    uint64_t address; /* the function's, or the frame's if it has no name */
    uint32_t caller;
    struct cost cost;
    bool inferred; /* its caller was, in some sample */
};

struct chains {
    VECTOR(struct chain) all;
    VECTOR(const struct chain *) sampled; /* heaviest first */
    VECTOR(const struct chain *) path;    /* scratch for printing */
};

static int by_weight(const void *left, const void *right)
{
    const struct chain *a = *(const struct chain *const *)left, *b = *(const struct chain *const *)right;
    if (a->cost.weight != b->cost.weight)
        return a->cost.weight > b->cost.weight ? -1 : 1;
    return (a > b) - (a < b);
}

static uint32_t find_chain(struct chains *chains, uint32_t *table, size_t table_size, struct chain wanted)
{
    size_t slot = ((wanted.address * 31 + wanted.caller) * UINT64_C(0x9E3779B97F4A7C15) >> 32) % table_size;
    for (; table[slot]; slot = (slot + 1) % table_size) {
        const struct chain *chain = &chains->all.items[table[slot]];
        if (chain->address == wanted.address && chain->caller == wanted.caller)
            return table[slot];
    }
    table[slot] = (uint32_t)chains->all.count;
    *vector_add(&chains->all) = wanted;
    return table[slot];
}

static struct chains gather(const struct profile *profile, const struct profile_event *event)
{
    struct chains chains = {0};
    size_t frames = event->by_frame.count;
    size_t table_size = 2 * frames + 1;
    uint32_t *table = allocate(table_size, sizeof *table);
    uint32_t *chain_of = allocate(frames, sizeof *chain_of);

    *vector_add(&chains.all) = (struct chain){0};
    for (size_t i = 1; i < frames; i++) {
        const struct frame *frame = &profile->frames.items[i];
        const struct symbol *symbol = symbols_find(profile_symbols(profile), frame->address);
        struct chain wanted = {
            symbol, symbol ? symbol->address : frame->address, chain_of[frame->caller], {0, 0}, false};
        chain_of[i] = find_chain(&chains, table, table_size, wanted);
        chains.all.items[chain_of[i]].inferred |= frame->inferred;
        chains.all.items[chain_of[i]].cost.weight += event->by_frame.items[i].weight;
        chains.all.items[chain_of[i]].cost.samples += event->by_frame.items[i].samples;
    }
    free(table);
    free(chain_of);

    for (size_t i = 0; i < chains.all.count; i++)
        if (chains.all.items[i].cost.samples)
            *vector_add(&chains.sampled) = &chains.all.items[i];
    if (chains.sampled.count)
        qsort(chains.sampled.items, chains.sampled.count, sizeof(const struct chain *), by_weight);
    return chains;
}

static void release(struct chains *chains)
{
    free(chains->all.items);
    free(chains->sampled.items);
    free(chains->path.items);
}

/* Leaves the innermost function first in `path`. */
static void trace(struct chains *chains, const struct chain *chain)
{
    for (chains->path.count = 0; chain != chains->all.items; chain = &chains->all.items[chain->caller])
        *vector_add(&chains->path) = chain;
}

/* A recursion is shown once, with its depth. */
static void print_callers(FILE *out, const struct chains *chains)
{
    for (size_t i = 0, repeats; i < chains->path.count; i += repeats) {
        const struct chain *chain = chains->path.items[i];
        for (repeats = 1;
             i + repeats < chains->path.count && chains->path.items[i + repeats]->address == chain->address;)
            repeats++;
        fputs(i ? link_text(chains->path.items[i - 1]->inferred) : "", out);
        print_place(out, chain->symbol, chain->address);
        if (repeats > 1)
            fprintf(out, " x%zu", repeats);
    }
    fputc('\n', out);
}

void print_stacks(FILE *out, const struct profile *profile, const struct profile_event *event, size_t rows)
{
    struct chains chains = gather(profile, event);
    size_t shown = rows && rows < chains.sampled.count ? rows : chains.sampled.count;
    uint64_t weight_left = event->total.weight;

    fprintf(out, "\n%8s %33s  stack\n", "share", "samples");
    for (size_t i = 0; i < shown; i++) {
        const struct chain *chain = chains.sampled.items[i];
        print_share(out, chain->cost, chains.sampled.items[0]->cost.weight, event->total);
        trace(&chains, chain);
        print_callers(out, &chains);
        weight_left -= chain->cost.weight;
    }
    print_rest(out, shown, chains.sampled.count, weight_left, event->total);
    release(&chains);
}

static void print_folded_name(FILE *out, const struct chain *chain)
{
    if (!chain->symbol)
        print_place(out, NULL, chain->address);
    for (const char *c = chain->symbol ? chain->symbol->name : ""; *c; c++)
        fputc(*c == ';' ? ':' : *c, out);
}

void report_folded(FILE *out, const struct profile *profile, const struct profile_event *event)
{
    struct chains chains = gather(profile, event);
    for (size_t i = 0; i < chains.sampled.count; i++) {
        trace(&chains, chains.sampled.items[i]);
        for (size_t depth = chains.path.count; depth--;) {
            print_folded_name(out, chains.path.items[depth]);
            fputc(depth ? ';' : ' ', out);
        }
        fprintf(out, "%lu\n", chains.sampled.items[i]->cost.weight);
    }
    release(&chains);
}
