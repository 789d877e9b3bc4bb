#include "lib/unwind/unwind.h"

#include <string.h>

#include "lib/base/bits.h"
#include "lib/code/instruction.h"

#define LONGEST_CALL    7U
#define MAX_TAIL_CALLER 256U /* how much of a function is searched for a jump to another */
#define INDIRECT        1U   /* stands for the target of a call through a register or memory */

struct walk {
    struct unwinder *unwinder;
    struct image_map *map;
    const struct snapshot *snapshot;
    unsigned word_size;
};

static bool is_indirect_call(struct bytes code)
{
    struct instruction call;
    return *code.next == 0xFF && instruction_take(&code, 8, &call) && (call.modrm & 0x38) == 0x10 &&
           !bytes_left(&code);
}

static uint64_t displaced(uint64_t next_instruction, const uint8_t *operand)
{
    int32_t distance;
    memcpy(&distance, operand, sizeof distance);
    return next_instruction + (uint64_t)(int64_t)distance;
}

static struct boot_image *image_of(const struct walk *walk, uint64_t address)
{
    return image_map_find(walk->map, address, walk->snapshot->time_ns);
}

/* Where the call that returns to `address` went; 0 if no call comes before it. */
static uint64_t call_target(const struct walk *walk, uint64_t address)
{
    const struct boot_image *image = image_of(walk, address);
    struct bytes code = image ? image_code_at(image, address - LONGEST_CALL) : (struct bytes){0};
    if (bytes_left(&code) < LONGEST_CALL)
        return 0;
    const uint8_t *end = code.next + LONGEST_CALL;
    if (end[-5] == 0xE8 && image_of(walk, displaced(address, end - 4)))
        return displaced(address, end - 4);
    for (size_t length = 2; length <= LONGEST_CALL; length++)
        if (is_indirect_call(bytes_over(end - length, length)))
            return INDIRECT;
    return 0;
}

static bool jumps_to(const struct walk *walk, uint64_t from, uint64_t to)
{
    struct boot_image *image = image_of(walk, from);
    const struct function *function = image_function(image, from);
    if (!function)
        return false;
    struct bytes code = image_code_at(image, from);
    size_t size = min_u64(min_u64(image_function_size(image, function), bytes_left(&code)), MAX_TAIL_CALLER);
    for (size_t i = 0; i + 2 <= size; i++)
        if ((code.next[i] == 0xEB && from + i + 2 + (uint64_t)(int8_t)code.next[i + 1] == to) ||
            (code.next[i] == 0xE9 && i + 5 <= size && displaced(from + i + 5, code.next + i + 1) == to))
            return true;
    return false;
}

static bool return_from(const struct walk *walk, uint64_t slot, struct registers *at)
{
    uint64_t address = snapshot_word(walk->snapshot, slot, walk->word_size);
    if (slot < at->sp || !call_target(walk, address))
        return false;
    at->ip = address;
    at->sp = slot + walk->word_size;
    return true;
}

/* Stacks are littered with stale return addresses, so one whose call can have led to this function wins. */
static bool search(const struct walk *walk, const struct function *function, uint64_t start,
                   struct registers *at)
{
    const uint64_t end = walk->snapshot->at.sp + bytes_left(&walk->snapshot->stack);
    uint64_t first = 0;
    for (uint64_t slot = at->sp; slot < end; slot += walk->word_size) {
        uint64_t target = call_target(walk, snapshot_word(walk->snapshot, slot, walk->word_size));
        if (!target)
            continue;
        if (!function || (target == INDIRECT ? function->pointed_at || !function->called
                                             : target == start || jumps_to(walk, target, start)))
            return return_from(walk, slot, at);
        first = first ? first : slot;
    }
    return first && return_from(walk, first, at);
}

/* The same few addresses come up in sample after sample. */
static struct return_rule rule_for(const struct walk *walk, const struct boot_image *image, uint64_t address)
{
    struct cached_rule *known = &walk->unwinder->rules[address % UNWIND_CACHED_RULES];
    if (known->image != image || known->address != address) {
        const struct code code = image_code(image);
        *known = (struct cached_rule){image, address, epilogue_find(&code, address)};
    }
    return known->rule;
}

static bool return_by_rule(const struct walk *walk, struct return_rule rule, struct registers *at)
{
    const uint64_t base = rule.from_fp ? at->fp : at->sp;
    if (!rule.found || !return_from(walk, base + (uint64_t)rule.return_offset, at))
        return false;
    if (rule.restores_fp)
        at->fp = snapshot_word(walk->snapshot, base + (uint64_t)rule.fp_offset, walk->word_size);
    return true;
}

/* For a function that never returns: does it begin by pushing RBP and pointing it there? */
static bool makes_frame(struct bytes code, unsigned word_size)
{
    struct instruction first, second;
    return instruction_take(&code, word_size, &first) && first.opcode == 0x55 && !first.rex &&
           instruction_take(&code, word_size, &second) && second.opcode == 0x89 && second.modrm == 0xE5;
}

/* Turns `at` into its caller's registers. `frame` is where it is now, and learns how that was found. */
static bool step(const struct walk *walk, struct stack_frame *frame, struct registers *at)
{
    struct boot_image *image = frame->image;
    struct registers caller = *at;
    if (image && unwind_by_pdata(image, walk->snapshot, &caller) &&
        return_from(walk, caller.sp - walk->word_size, at)) {
        at->fp = caller.fp;
        return true;
    }

    const uint64_t fp = at->fp;
    bool found = image && return_by_rule(walk, rule_for(walk, image, at->ip), at);
    if (!found) {
        const struct function *function = image ? image_function(image, frame->address) : NULL;
        const uint64_t start = function ? image->address + function->start : 0;
        found = (function && makes_frame(image_code_at(image, start), walk->word_size) &&
                 return_by_rule(walk, (struct return_rule){true, true, true, walk->word_size, 0}, at)) ||
                search(walk, function, start, at);
    }
    /* A frame pointer points just below the return address. */
    frame->inferred = fp + UINT64_C(2) * walk->word_size != at->sp;
    return found;
}

static bool is_profiler(const struct stack_frame *frame)
{
    return frame->image && frame->image->is_profiler;
}

/*
 * Most of a stack is as it was at the last sample. If one of that sample's callers is at `at`, and the return
 * addresses from there outwards are still in place, returns how many frames that makes; else 0.
 */
static size_t unchanged_callers(const struct walk *walk, const struct registers *at,
                                const struct boot_image *image)
{
    const struct unwinder *last = walk->unwinder;
    size_t count = last->depth ? last->depth - 1 : 0;
    while (count && last->registers[count - 1].sp < at->sp)
        count--;
    if (!count || last->registers[count - 1].sp != at->sp || last->frames[count - 1].image != image)
        return 0;
    for (const struct registers *caller = last->registers; caller < last->registers + count; caller++)
        if (snapshot_word(walk->snapshot, caller->sp - walk->word_size, walk->word_size) != caller->ip)
            return 0;
    return count;
}

void unwind(struct unwinder *unwinder, struct image_map *map, const struct snapshot *snapshot)
{
    struct walk walk = {unwinder, map, snapshot, 8};
    struct stack_frame frames[UNWIND_MAX_DEPTH]; /* the new ones, innermost first */
    struct registers registers[UNWIND_MAX_DEPTH], at = snapshot->at;
    size_t depth = 0, kept = 0;

    for (bool more = true; more && depth < UNWIND_MAX_DEPTH;) {
        /* A caller is named by the last byte of its call. */
        struct stack_frame frame = {.image = image_of(&walk, at.ip), .address = depth ? at.ip - 1 : at.ip};
        if (frame.image)
            walk.word_size = frame.image->word_size;
        kept = depth && !is_profiler(&frame) ? unchanged_callers(&walk, &at, frame.image) : 0;
        if (kept && kept + depth <= UNWIND_MAX_DEPTH)
            break;
        kept = 0;
        registers[depth] = at;
        more = step(&walk, &frame, &at);
        /* The frames of our hooks, which stand between a service and its caller, are left out. */
        if (depth && is_profiler(&frame) && !is_profiler(&frames[depth - 1]))
            frames[depth - 1].inferred |= frame.inferred;
        else
            frames[depth++] = frame;
    }

    for (unwinder->depth = kept; depth--; unwinder->depth++) {
        unwinder->frames[unwinder->depth] = frames[depth];
        unwinder->registers[unwinder->depth] = registers[depth];
    }
    unwinder->frames[0].inferred = false; /* it has no caller */
}
