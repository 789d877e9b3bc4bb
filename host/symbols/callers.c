#include "host/symbols/callers.h"

#include <stdlib.h>

#include "host/symbols/elf_file.h"
#include "lib/object/pe.h"

enum verdict {
    VERDICT_WRONG,
    VERDICT_OPEN,
    VERDICT_RIGHT,
};

/* An offset from RSP cannot be compared with one from RBP. */
static enum verdict compare(struct return_rule rule, struct return_rule table)
{
    if (!rule.found)
        return VERDICT_WRONG;
    if (rule.from_fp != table.from_fp)
        return VERDICT_OPEN;
    return rule.return_offset == table.return_offset ? VERDICT_RIGHT : VERDICT_WRONG;
}

/* Finds the rules that lib/unwind/unwind.c did. It took the epilogue's, unless that led to no caller. */
static enum verdict judge(const struct profile *profile, const struct symbol_source *source,
                          uint64_t in_capture, bool is_caller)
{
    const uint64_t address = in_capture - source->bias, ip = address + is_caller;
    const struct code code =
        elf_file_code(&source->elf, address, source->image->machine == PE_MACHINE_I386 ? 4 : 8);
    const struct return_rule table = debug_info_rule(source->debug_info, address);
    const struct symbol *function = symbols_find(profile_symbols(profile), in_capture);
    if (!table.found || !function || !bytes_left(&code.bytes))
        return VERDICT_OPEN;
    const struct return_rule epilogue = epilogue_find(&code, ip);
    const struct return_rule prologue = prologue_find(&code, function->address - source->bias, ip);
    const enum verdict by_prologue = compare(prologue, table);
    if (!epilogue.found || (is_caller && epilogue_is_of_next_function(epilogue, prologue)))
        return by_prologue;
    const enum verdict by_epilogue = compare(epilogue, table);
    return by_epilogue == VERDICT_WRONG && by_prologue != VERDICT_WRONG ? VERDICT_OPEN : by_epilogue;
}

void callers_confirm(struct profile *profile, const struct symbol_source *source)
{
    /* The writers of version 1 searched the stack, so their callers need not come from any rule. */
    if (!profile_is_boot(profile) || profile->version == 1 || !source->image || !source->debug_info ||
        !source->verified)
        return;
    struct frame *frames = profile->frames.items;
    bool *is_caller = allocate(profile->frames.count, sizeof *is_caller);
    for (size_t i = 1; i < profile->frames.count; i++)
        is_caller[frames[i].caller] = true;

    uint32_t truncated = 0;
    for (uint32_t i = 1; i < profile->frames.count; i++) {
        struct frame *frame = &frames[i];
        if (!truncated && frame->address == TRUNCATED_ADDRESS)
            truncated = i;
        const enum verdict verdict = frame->inferred && source_holds(source, profile, frame->address)
                                         ? judge(profile, source, frame->address, is_caller[i])
                                         : VERDICT_OPEN;
        if (verdict == VERDICT_WRONG && truncated)
            frame->caller = truncated;
        if (verdict == VERDICT_RIGHT || frame->caller == truncated)
            frame->inferred = false;
        frame->depth = (uint16_t)(frames[frame->caller].depth + 1);
    }
    free(is_caller);
}
