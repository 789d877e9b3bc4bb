#include "dxe/nmi/journal.h"

#include <string.h>

#include "lib/base/bits.h"

#define INDEX_BITS    16U
#define LARGEST_ENTRY (sizeof(struct journal_entry) + SNAPSHOT_BYTES)

static void clear_shadow(struct journal *journal)
{
    memset(journal->shadow, 0, journal->stack_high - journal->stack_low);
}

void journal_open(struct journal *journal, void *memory, size_t size, uintptr_t stack_low,
                  uintptr_t stack_high)
{
    struct journal_entry *first = (void *)((char *)memory + JOURNAL_STACK_BYTES);
    *journal = (struct journal){
        .first = first,
        .head = first,
        .size = size - JOURNAL_STACK_BYTES,
        .stack_low = stack_high - min_u64(stack_high - stack_low, JOURNAL_STACK_BYTES),
        .stack_high = stack_high,
        .shadow = memory,
    };
    clear_shadow(journal);
}

/* How many words from `sp` up are looked at: none on a stack that we do not know. */
static size_t window(const struct journal *journal, uint64_t sp)
{
    bool known = sp >= journal->stack_low && sp < journal->stack_high && sp % 8 == 0;
    return known ? min_u64(journal->stack_high - sp, SNAPSHOT_BYTES) / 8 : 0;
}

bool journal_add(struct journal *journal, uint64_t tsc, uint32_t event, uint64_t weight, struct registers at)
{
    struct journal_entry *entry = journal->head;
    size_t room = journal->size - (size_t)((char *)entry - (char *)journal->first);
    if (room < LARGEST_ENTRY || journal->count == JOURNAL_MAX_SAMPLES)
        return false;
    if (room < journal->size >> (journal->halvings + 1) ||
        JOURNAL_MAX_SAMPLES - journal->count < JOURNAL_MAX_SAMPLES >> (journal->halvings + 1))
        journal->halvings++;

    const uint64_t *stack = (const uint64_t *)journal->stack_low;
    uint64_t *shadow = journal->shadow, *change = entry->changes;
    const size_t first = (at.sp - journal->stack_low) / 8, end = first + window(journal, at.sp);
#pragma GCC unroll 16
    for (size_t i = first; i < end; i++) {
        if (__builtin_expect(stack[i] != shadow[i], 0)) {
            shadow[i] = stack[i];
            *change++ = shadow[i] << INDEX_BITS | i;
        }
    }
    *entry = (struct journal_entry){tsc, weight, at, event, (uint32_t)(change - entry->changes)};
    journal->head = (struct journal_entry *)change;
    journal->count++;
    return true;
}

const struct journal_entry *journal_next(const struct journal *journal, const struct journal_entry *previous)
{
    const struct journal_entry *entry =
        previous ? (const void *)&previous->changes[previous->change_count] : journal->first;
    return entry == journal->head ? NULL : entry;
}

const struct journal_entry *journal_replay(struct journal *journal, const struct journal_entry *previous,
                                           struct bytes *stack)
{
    const struct journal_entry *entry = journal_next(journal, previous);
    if (!previous)
        clear_shadow(journal);
    if (!entry)
        return NULL;
    for (uint32_t i = 0; i < entry->change_count; i++)
        journal->shadow[entry->changes[i] & low_bits(INDEX_BITS)] = entry->changes[i] >> INDEX_BITS;
    size_t words = window(journal, entry->at.sp);
    *stack = bytes_over(journal->shadow + (words ? (entry->at.sp - journal->stack_low) / 8 : 0), 8 * words);
    return entry;
}
