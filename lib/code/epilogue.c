#include "lib/code/epilogue.h"

#include "lib/code/instruction.h"

#define MAX_STEPS 2000U
#define MAX_JUMPS 128U
#define MAX_FORKS 32U

#define MAX_PROLOGUE_STEPS 48U

/* One way through the code, with what it has done to the stack so far. */
struct path {
    uint64_t address;
    struct return_rule rule; /* return_offset stands for RSP */
    bool lost_sp;            /* until it is restored from RBP */
    bool pushed_fp;          /* so popping it restores nothing */
    bool made_frame;
    int64_t frame;    /* RBP, if the path has made the frame itself */
    int64_t saved_fp; /* where it has pushed RBP */
};

struct search {
    struct path forks[MAX_FORKS];
    uint64_t jumps[MAX_JUMPS];
    size_t fork_count, jump_count;
};

static void pop(struct path *path, bool is_fp, unsigned word_size)
{
    if (is_fp && !path->pushed_fp) {
        path->rule.restores_fp = true;
        path->rule.fp_offset = path->rule.return_offset;
    }
    path->rule.return_offset += word_size;
}

static void restore_sp(struct path *path, int64_t displacement)
{
    path->lost_sp = false;
    path->rule.from_fp = !path->pushed_fp;
    path->rule.return_offset = path->frame + displacement;
}

static void track_stack(struct path *path, const struct instruction *next, unsigned word_size)
{
    const unsigned opcode = next->opcode, both = opcode << 8 | next->modrm;
    const bool low_registers = !(next->rex & 5), sets_sp = (next->modrm & 0x38) == 0x20 && low_registers;
    int64_t *sp = &path->rule.return_offset;

    if ((opcode & ~7U) == 0x50 || opcode == 0x68 || opcode == 0x6A || opcode == 0x9C ||
        (both & ~0xC7U) == 0xFF30) {
        *sp -= word_size; /* push */
        if (opcode == 0x55 && low_registers && !path->pushed_fp) {
            path->pushed_fp = true;
            path->saved_fp = *sp;
        }
    } else if ((opcode & ~7U) == 0x58 || opcode == 0x9D) {
        pop(path, opcode == 0x5D && low_registers, word_size);
    } else if (opcode == 0xC9) { /* leave */
        restore_sp(path, 0);
        pop(path, true, word_size);
    } else if (!low_registers) {
        return;
    } else if (both == 0x83C4 || both == 0x81C4) { /* add to RSP */
        *sp += next->immediate;
    } else if (both == 0x83EC || both == 0x81EC) { /* sub from RSP */
        *sp -= next->immediate;
    } else if (opcode == 0x8D && sets_sp && next->sib == 0x24) { /* lea from RSP */
        *sp += next->displacement;
    } else if (both == 0x89EC || both == 0x8BE5 || (opcode == 0x8D && sets_sp && (next->modrm & 7) == 5)) {
        restore_sp(path, next->displacement);      /* mov or lea from RBP */
    } else if (both == 0x89E5 || both == 0x8BEC) { /* mov of RSP to RBP */
        path->frame = *sp;
        path->made_frame = !path->lost_sp;
    } else if (((opcode == 0x8B || opcode == 0x8D || opcode == 0x2B) && sets_sp) || both == 0x83E4 ||
               ((opcode == 0x89 || opcode == 0x29) && (next->modrm & 0xC7) == 0xC4)) {
        path->lost_sp = true;
    }
}

/* False if it has been taken before, as in a loop. */
static bool note_jump(struct search *search, uint64_t address)
{
    for (size_t i = 0; i < search->jump_count; i++)
        if (search->jumps[i] == address)
            return false;
    if (search->jump_count == MAX_JUMPS)
        return false;
    search->jumps[search->jump_count++] = address;
    return true;
}

/* False at a dead end. */
static bool follow_jump(struct search *search, struct path *path, const struct instruction *next)
{
    bool always = instruction_jumps(next), maybe = instruction_may_jump(next);
    if ((always || maybe) && !note_jump(search, path->address))
        return false;
    struct path *jumper = always ? path : NULL;
    if (maybe && search->fork_count < MAX_FORKS) {
        jumper = &search->forks[search->fork_count++];
        *jumper = *path;
    }
    if (jumper)
        jumper->address += (uint64_t)next->immediate;
    return true;
}

struct return_rule epilogue_find(const struct code *code, uint64_t address)
{
    struct search search;
    struct path path = {.address = address};
    struct return_rule by_tail_call = {0};
    search.fork_count = search.jump_count = 0;

    for (unsigned steps = 0; steps < MAX_STEPS; steps++) {
        struct bytes rest = code_at(code, path.address);
        const uint8_t *start = rest.next;
        struct instruction next;
        bool goes_on = instruction_take(&rest, code->word_size, &next);
        if (next.opcode == OPCODE_IRET)
            return (struct return_rule){.is_handler = true};
        /* A jump through a pointer may be a tail call, but also a switch. */
        const bool returns = goes_on && instruction_returns(&next);
        const bool may_return = goes_on && instruction_jumps_by_pointer(&next);
        path.rule.found = !path.lost_sp && path.rule.return_offset >= 0;
        if (returns && path.rule.found)
            return path.rule;
        if (may_return && path.rule.found && path.rule.return_offset >= by_tail_call.return_offset)
            by_tail_call = path.rule;

        goes_on &= !returns && !may_return;
        if (goes_on) {
            path.address += (uint64_t)(rest.next - start);
            track_stack(&path, &next, code->word_size);
        }
        if (goes_on && follow_jump(&search, &path, &next))
            continue;
        if (!search.fork_count)
            break;
        path = search.forks[--search.fork_count];
    }
    return by_tail_call;
}

static bool ends_prologue(const struct instruction *next)
{
    return instruction_calls(next) || instruction_returns(next) || instruction_jumps(next) ||
           instruction_may_jump(next) || instruction_jumps_by_pointer(next);
}

struct return_rule prologue_find(const struct code *code, uint64_t start, uint64_t address)
{
    struct bytes rest = code_at(code, start);
    const uint8_t *first = rest.next;
    struct path path = {0};
    struct instruction next;
    for (unsigned steps = 0; steps < MAX_PROLOGUE_STEPS && (uint64_t)(rest.next - first) < address - start &&
                             instruction_take(&rest, code->word_size, &next) && !ends_prologue(&next);
         steps++)
        track_stack(&path, &next, code->word_size);

    /* The path counts from the return address, where RSP was at the start. */
    const bool has_frame = path.made_frame && path.pushed_fp && path.frame == path.saved_fp;
    const int64_t base = has_frame ? path.frame : path.rule.return_offset;
    return (struct return_rule){.found = code_holds(code, start) && base <= 0 && (has_frame || !path.lost_sp),
                                .from_fp = has_frame,
                                .restores_fp = path.pushed_fp,
                                .return_offset = -base,
                                .fp_offset = path.saved_fp - base};
}
