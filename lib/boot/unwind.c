#include "lib/boot/unwind.h"

#include <string.h>

#include "lib/bits.h"

#define MAX_DEPTH        48U
#define LONGEST_CALL     7U
#define MAX_TAIL_CALLER  256U /* how much of a function is searched for a jump to another */
#define INDIRECT         1U   /* stands for the target of a call through a register or memory */
#define LONGEST_PROLOGUE 64U

struct walk {
    struct recording *recording;
    const struct snapshot *snapshot;
    unsigned word_size;
};

/* Of a ModR/M byte and what it calls for: Intel SDM vol. 2A, "ModR/M and SIB Bytes". */
static size_t operand_length(struct bytes code)
{
    uint64_t modrm = bytes_fixed(&code, 1), mod = modrm >> 6;
    bool has_sib = mod != 3 && (modrm & 7) == 4;
    uint64_t base = (has_sib ? bytes_fixed(&code, 1) : modrm) & 7;
    return 1U + has_sib + (mod == 1 ? 1 : mod == 2 || (mod == 0 && base == 5) ? 4 : 0);
}

static bool is_indirect_call(const uint8_t *code, size_t length)
{
    return code[0] == 0xFF && (code[1] & 0x38) == 0x10 &&
           operand_length(bytes_over(code + 1, length - 1)) == length - 1;
}

static uint64_t displaced(uint64_t next_instruction, const uint8_t *operand)
{
    int32_t distance;
    memcpy(&distance, operand, sizeof distance);
    return next_instruction + (uint64_t)(int64_t)distance;
}

static struct boot_image *image_of(const struct walk *walk, uint64_t address)
{
    return recording_image(walk->recording, address, walk->snapshot->time_ns);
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
        if (is_indirect_call(end - length, length))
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

/* Distances below the return address. Each is 0 if the prologue has not done that. */
struct prologue {
    uint64_t sp;
    uint64_t saved_fp; /* where the caller's RBP is */
    uint64_t fp;       /* where RBP points, as a frame pointer */
};

/* Follows the few kinds of instruction that compilers put in a prologue, as far as they have run. */
static struct prologue read_prologue(struct bytes code, unsigned word_size)
{
    static const uint8_t harmless[] = {0x01, 0x31, 0x33, 0x39, 0x63, 0x85, 0x88, 0x89, 0x8B, 0x8D};
    struct prologue prologue = {0};
    while (bytes_left(&code)) {
        uint64_t opcode = bytes_fixed(&code, 1), rex = 0;
        if (word_size == 8 && (opcode & 0xF0) == 0x40) {
            rex = opcode;
            opcode = bytes_fixed(&code, 1);
        }
        const uint64_t both = opcode << 8 | bytes_field(code, 0, 1);
        const bool low_registers = !(rex & 5);
        if ((opcode & 0xF8) == 0x50) { /* push */
            prologue.sp += word_size;
            prologue.saved_fp = opcode == 0x55 && low_registers ? prologue.sp : prologue.saved_fp;
        } else if ((opcode & 0xF8) == 0xB8) { /* mov of a constant */
            bytes_take(&code, rex & 8 ? 8 : 4);
        } else if ((both == 0x83EC || both == 0x81EC) && low_registers) { /* sub from RSP */
            bytes_take(&code, 1);
            prologue.sp += bytes_fixed(&code, both == 0x83EC ? 1 : 4);
        } else if (both == 0xF30F) { /* endbr */
            bytes_take(&code, 3);
        } else if (memchr(harmless, (int)opcode, sizeof harmless)) { /* mov, lea and plain arithmetic */
            prologue.fp = (both == 0x89E5 || both == 0x8BEC) && low_registers ? prologue.sp : prologue.fp;
            bytes_take(&code, operand_length(code));
        } else {
            break;
        }
    }
    return prologue;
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

/* Turns `at` into its caller's registers. `frame` is where it is now, and learns how that was found. */
static bool step(const struct walk *walk, struct boot_frame *frame, struct registers *at)
{
    struct boot_image *image = frame->image;
    struct registers caller = *at;
    if (image && unwind_by_pdata(image, walk->snapshot, &caller) &&
        return_from(walk, caller.sp - walk->word_size, at)) {
        at->fp = caller.fp;
        return true;
    }

    const struct function *function = image ? image_function(image, frame->address) : NULL;
    const uint64_t start = function ? image->address + function->start : 0;
    struct prologue prologue = {0};
    if (function && bytes_field(image_code_at(image, at->ip), 0, 1) != 0xC3) /* not at its ret */
        prologue = read_prologue(
            bytes_part(image_code_at(image, start), 0, min_u64(at->ip - start, LONGEST_PROLOGUE)),
            walk->word_size);
    if (!prologue.fp || !return_from(walk, at->fp + prologue.fp, at)) {
        frame->inferred = true;
        if (!(prologue.sp && return_from(walk, at->sp + prologue.sp, at)) &&
            !search(walk, function, start, at))
            return false;
    }
    if (prologue.saved_fp)
        at->fp = snapshot_word(walk->snapshot, at->sp - walk->word_size - prologue.saved_fp, walk->word_size);
    return true;
}

static bool is_profiler(const struct boot_frame *frame)
{
    return frame->image && frame->image->is_profiler;
}

uint32_t unwind(struct recording *recording, const struct snapshot *snapshot)
{
    struct walk walk = {recording, snapshot, 8};
    struct boot_frame frames[MAX_DEPTH];
    struct registers at = snapshot->at;
    size_t depth = 0;

    for (bool more = true; more && depth < MAX_DEPTH;) {
        /* A caller is named by the last byte of its call. */
        struct boot_frame frame = {image_of(&walk, at.ip), at.ip - (depth > 0), 0, false};
        if (frame.image)
            walk.word_size = frame.image->word_size;
        more = step(&walk, &frame, &at);
        /* Our hooks stand between a service and its caller, who never asked for them. */
        if (depth && is_profiler(&frame) && !is_profiler(&frames[depth - 1]))
            frames[depth - 1].inferred |= frame.inferred;
        else
            frames[depth++] = frame;
    }

    uint32_t number = 0;
    while (depth--) {
        frames[depth].caller = number;
        frames[depth].inferred &= number != 0;
        number = recording_frame(recording, frames[depth]);
    }
    return number;
}
