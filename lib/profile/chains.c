#include "lib/profile/chains.h"

#include <stdio.h>
#include <stdlib.h>

#define NO_CALLER UINT32_MAX /* in the index: stands for a function wherever it is called from */

struct index {
    struct slot {
        uint64_t address;
        uint32_t caller, chain;
    } * slots;
    size_t size, used;
};

static struct slot *probe(const struct index *index, uint64_t address, uint32_t caller)
{
    size_t at = frame_hash(address, caller);
    for (;; at++) {
        struct slot *slot = &index->slots[at & (index->size - 1)];
        if (!slot->chain || (slot->address == address && slot->caller == caller))
            return slot;
    }
}

/* The chain that has this key; `fresh` if none had. */
static uint32_t claim(struct index *index, uint64_t address, uint32_t caller, uint32_t fresh)
{
    if (2 * index->used >= index->size) {
        struct index larger = {.size = index->size ? 2 * index->size : 256, .used = index->used};
        larger.slots = allocate(larger.size, sizeof *larger.slots);
        for (size_t i = 0; i < index->size; i++)
            if (index->slots[i].chain)
                *probe(&larger, index->slots[i].address, index->slots[i].caller) = index->slots[i];
        free(index->slots);
        *index = larger;
    }
    struct slot *slot = probe(index, address, caller);
    if (!slot->chain) {
        *slot = (struct slot){address, caller, fresh};
        index->used++;
    }
    return slot->chain;
}

static uint32_t find_chain(struct chains *chains, struct index *index, const struct symbol *symbol,
                           uint64_t address, uint32_t caller, bool inferred)
{
    uint32_t fresh = (uint32_t)chains->all.count, found = claim(index, address, 2 * caller + inferred, fresh);
    if (found == fresh) {
        struct chain chain = {.symbol = symbol,
                              .address = address,
                              .caller = caller,
                              .inferred = inferred,
                              .function = claim(index, address, NO_CALLER, fresh)};
        for (uint32_t above = caller; above && !chain.recursive && chain.function != fresh;
             above = chains->all.items[above].caller)
            chain.recursive = chains->all.items[above].function == chain.function;
        *vector_add(&chains->all) = chain;
    }
    return found;
}

static void add_cost(struct cost *sum, struct cost cost)
{
    sum->weight += cost.weight;
    sum->samples += cost.samples;
}

static void sum_totals(struct chains *chains)
{
    for (size_t i = chains->all.count; --i;) {
        struct chain *chain = &chains->all.items[i];
        add_cost(&chain->total, chain->self);
        add_cost(&chains->all.items[chain->caller].total, chain->total);
    }
}

struct chains chains_gather(const struct profile *profile, const struct profile_event *event)
{
    struct chains chains = {.of_frame = allocate(profile->frames.count, sizeof *chains.of_frame)};
    struct index index = {0};

    *vector_add(&chains.all) = (struct chain){0};
    for (size_t i = 1; i < profile->frames.count; i++) {
        const struct frame *frame = &profile->frames.items[i];
        const struct symbol *symbol = symbols_find(profile_symbols(profile), frame->address);
        chains.of_frame[i] = find_chain(&chains, &index, symbol, symbol ? symbol->address : frame->address,
                                        chains.of_frame[frame->caller], frame->inferred && frame->caller);
        struct chain *chain = &chains.all.items[chains.of_frame[i]];
        if (event && i < event->by_frame.count)
            add_cost(&chain->self, event->by_frame.items[i]);
    }
    free(index.slots);
    sum_totals(&chains);
    return chains;
}

struct chains chains_invert(const struct chains *chains)
{
    const struct chain *all = chains->all.items;
    struct chains inverted = {0};
    struct index index = {0};

    *vector_add(&inverted.all) = (struct chain){0};
    for (size_t i = 1; i < chains->all.count; i++) {
        uint32_t at = 0;
        for (size_t step = i, callee = 0; step && all[i].self.samples; callee = step, step = all[step].caller)
            at = find_chain(&inverted, &index, all[step].symbol, all[step].address, at, all[callee].inferred);
        add_cost(&inverted.all.items[at].self, all[i].self);
    }
    free(index.slots);
    sum_totals(&inverted);
    return inverted;
}

struct function_cost *chains_sum_functions(const struct chains *chains)
{
    struct function_cost *sums = allocate(chains->all.count, sizeof *sums);
    for (const struct chain *chain = chains->all.items + 1; chain < chains->all.items + chains->all.count;
         chain++) {
        add_cost(&sums[chain->function].self, chain->self);
        if (!chain->recursive)
            add_cost(&sums[chain->function].total, chain->total);
    }
    return sums;
}

void chains_free(struct chains *chains)
{
    free(chains->all.items);
    free(chains->of_frame);
}

const char *place_name(const struct symbol *symbol, uint64_t address)
{
    static char number[24];
    if (symbol)
        return symbol->name;
    snprintf(number, sizeof number, "0x%lx", address);
    return address == HALTED_ADDRESS               ? "[halted]"
           : address == TRUNCATED_ADDRESS          ? "[truncated]"
           : address && address != SKIPPED_ADDRESS ? number
                                                   : "[unknown]";
}
