#include "lib/base/slice.h"

#include "lib/base/assert.h"
#include "lib/base/bits.h"
#include "lib/base/text.h"

static int lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

struct slice slice_of(const char *string)
{
    return (struct slice){string, text_length(string)};
}

struct slice slice_after(struct slice slice, size_t count)
{
    ASSERT(count <= slice.length);
    return (struct slice){slice.chars + count, slice.length - count};
}

bool slice_starts_with(struct slice slice, const char *prefix)
{
    for (size_t i = 0; prefix[i]; i++)
        if (i == slice.length || lower(slice.chars[i]) != lower(prefix[i]))
            return false;
    return true;
}

bool slice_is(struct slice slice, const char *string)
{
    return slice_starts_with(slice, string) && text_length(string) == slice.length;
}

static unsigned digit_value(char c)
{
    if (c >= '0' && c <= '9')
        return (unsigned)(c - '0');
    return lower(c) >= 'a' ? (unsigned)(lower(c) - 'a' + 10) : UINT8_MAX;
}

bool slice_digits(struct slice slice, unsigned base, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < slice.length; i++) {
        unsigned digit = digit_value(slice.chars[i]);
        if (digit >= base || __builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return slice.length;
}

bool slice_number(struct slice slice, uint64_t *value)
{
    return slice_starts_with(slice, "0x") ? slice_digits(slice_after(slice, 2), 16, value)
                                          : slice_digits(slice, 10, value);
}

/* Levenshtein distance, one row at a time. Both words must be shorter than SUGGESTION_SIZE. */
static size_t edit_distance(struct slice a, struct slice b)
{
    uint8_t row[SUGGESTION_SIZE];
    for (size_t j = 0; j < SUGGESTION_SIZE; j++)
        row[j] = (uint8_t)j;
    for (size_t i = 0; i < a.length; i++) {
        uint64_t diagonal = row[0]++;
        for (size_t j = 0; j < b.length; j++) {
            uint64_t replaced = diagonal + (lower(a.chars[i]) != lower(b.chars[j]));
            diagonal = row[j + 1];
            row[j + 1] = (uint8_t)min_u64(replaced, min_u64(diagonal, row[j]) + 1);
        }
    }
    return row[b.length];
}

void suggestion_start(struct suggestion *suggestion, struct slice typed)
{
    /* A name that needs half of the letters changed is no help. */
    *suggestion = (struct suggestion){.typed = typed, .distance = typed.length / 2 + 1};
}

void suggestion_consider(struct suggestion *suggestion, const char *name)
{
    struct slice typed = suggestion->typed, candidate = slice_of(name);
    size_t longer = max_u64(typed.length, candidate.length);
    if (longer >= SUGGESTION_SIZE || longer - min_u64(typed.length, candidate.length) >= suggestion->distance)
        return;
    size_t distance = edit_distance(typed, candidate);
    if (distance < suggestion->distance) {
        suggestion->distance = distance;
        __builtin_memcpy(suggestion->name, name, candidate.length + 1);
    }
}
