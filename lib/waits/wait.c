#include "lib/waits/wait.h"

#include "lib/base/bits.h"
#include "lib/code/instruction.h"

/* In instructions. Reading a BAR through edk2's three layers of protocols takes several hundred. */
#define SHORT_WAY      48U
#define LONG_WAY       768U
#define LONGEST_DELAY  200U /* a longer loop does work between its looks at the clock */
#define STEPS_A_LENGTH 4U   /* how many ways of the greatest length a search can afford */
#define MAX_FORKS      12U
#define SYNC_BYTES     32U /* a decoder that starts anywhere falls into step well within these */

struct place {
    uint64_t ip, sp;
};

/* A way through the code, and what was on it. */
struct way {
    struct emulator emulator; /* at its end */
    unsigned length, fork_count;
    struct place forks[MAX_FORKS];
    bool waits; /* it reads a clock, or pauses */
    struct access access;
};

struct search {
    struct place goal;
    bool needs_read; /* of a device, on the way */
    unsigned limit, steps_left;
    bool has_found, was_cut;
    struct way best;
};

static struct place place_of(const struct emulator *emulator)
{
    return (struct place){emulator->state.ip, emulator->state.general[REGISTER_SP]};
}

static bool is_at(const struct emulator *emulator, struct place place)
{
    return emulator->state.ip == place.ip && emulator->state.general[REGISTER_SP] == place.sp;
}

/* False if the way has been here before, and so is going round some other loop. */
static bool note_fork(struct way *way)
{
    for (unsigned i = 0; i < way->fork_count; i++)
        if (is_at(&way->emulator, way->forks[i]))
            return false;
    if (way->fork_count == MAX_FORKS)
        return false;
    way->forks[way->fork_count++] = place_of(&way->emulator);
    return true;
}

/* Our own hook stood on the stack of the sampled Stall, and will not on that of the next. */
static bool is_back(const struct search *search, const struct way *way)
{
    return search->needs_read ? way->access.space && way->emulator.state.ip == search->goal.ip
                              : way->length && is_at(&way->emulator, search->goal);
}

static void note_effect(const struct search *search, struct way *way, const struct effect *effect)
{
    way->waits |= effect->kind == EFFECT_CLOCK || effect->kind == EFFECT_PAUSE;
    if (effect->kind != EFFECT_DEVICE || way->access.space || (search->needs_read && effect->access.is_write))
        return;
    way->access = effect->access;
    if (search->needs_read)
        way->fork_count = 0; /* it has left the delay, and may now enter it again */
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_FORKS deep */
static void follow(struct search *search, struct way way)
{
    while (!is_back(search, &way)) {
        search->was_cut |= way.length >= search->limit || !search->steps_left;
        if (way.length++ >= search->limit || !search->steps_left)
            return;
        search->steps_left--;
        const struct effect effect = emulator_step(&way.emulator);
        if (effect.is_last || (effect.kind == EFFECT_FORK && !note_fork(&way)))
            return;
        note_effect(search, &way, &effect);
        if (effect.kind == EFFECT_FORK) {
            struct way other = way;
            other.emulator = emulator_copy(&way.emulator);
            other.emulator.state.ip = effect.target;
            follow(search, other);
        }
    }
    search->has_found = true;
    search->best = way;
    search->limit = way.length - 1;
}

/* Tries short ways first, so that the steps are not spent on a long one that leads nowhere. */
static struct search search_back(const struct emulator *start, bool needs_read, unsigned longest)
{
    struct search search = {.was_cut = true};
    for (unsigned limit = SHORT_WAY; limit <= longest && search.was_cut && !search.has_found; limit *= 4) {
        search = (struct search){place_of(start), needs_read, limit, .steps_left = STEPS_A_LENGTH * limit};
        follow(&search, (struct way){.emulator = emulator_copy(start)});
    }
    return search;
}

/* 0 if no instruction ends at `address`. */
static uint64_t instruction_before(const struct world *world, uint64_t address)
{
    for (uint64_t start = address - SYNC_BYTES; start != address; start++) {
        struct bytes code = bytes_part(world->memory(world->context, start), 0, address - start);
        struct instruction instruction;
        for (uint64_t at = start; bytes_left(&code); at = address - bytes_left(&code)) {
            instruction_take(&code, world->word_size, &instruction);
            if (!bytes_left(&code) && !code.overrun)
                return at;
        }
    }
    return 0;
}

static bool shows_cause(const struct effect *effect)
{
    return effect->access.space && !effect->replaced_its_base;
}

/* An interrupt waits for a slow instruction to end, so the sample usually lies just after it. */
static struct effect nearest_effect(const struct emulator *start)
{
    struct emulator before = *start, here = *start;
    before.state.ip = instruction_before(start->world, start->state.ip);
    struct effect effect = before.state.ip ? emulator_step(&before) : (struct effect){0};
    if (effect.kind == EFFECT_HALT || shows_cause(&effect))
        return effect;
    effect = emulator_step(&here);
    return effect.access.space ? effect : (struct effect){0};
}

/* A delay polls a device if the way out of it leads past that, and back in. */
static struct wait delay_from(const struct emulator *start)
{
    return (struct wait){CAUSE_DELAY, search_back(start, true, LONG_WAY).best.access, false};
}

struct wait wait_find(struct world *world, const struct machine_state *state, bool is_in_delay,
                      bool searches_long)
{
    const struct emulator start = emulator_start(world, state);
    if (is_in_delay)
        return delay_from(&start);
    const struct effect nearest = nearest_effect(&start);
    if (nearest.kind == EFFECT_HALT)
        return (struct wait){.kind = CAUSE_IDLE};
    if (nearest.kind == EFFECT_DEVICE)
        return (struct wait){CAUSE_DEVICE, nearest.access, false};

    const bool is_long = searches_long || nearest.kind == EFFECT_CLOCK;
    const struct search loop = search_back(&start, false, is_long ? LONG_WAY : SHORT_WAY);
    if (loop.best.access.space)
        return (struct wait){CAUSE_DEVICE, loop.best.access, false};
    if (loop.best.waits && loop.best.length <= LONGEST_DELAY)
        return delay_from(&start);
    if (nearest.kind == EFFECT_CLOCK)
        return (struct wait){CAUSE_DEVICE, nearest.access, false};
    return (struct wait){.kind = CAUSE_WORK, .is_unsure = !is_long && !loop.has_found && loop.was_cut};
}
