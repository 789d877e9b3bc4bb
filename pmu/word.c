#include "pmu/word.h"

#include "lib/bits.h"
#include "lib/text.h"

static int lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

struct word word_of(const char *string)
{
    return (struct word){string, text_length(string)};
}

struct word word_after(struct word word, size_t count)
{
    return (struct word){word.chars + count, word.length - count};
}

bool word_starts_with(struct word word, const char *prefix)
{
    for (size_t i = 0; prefix[i]; i++)
        if (i == word.length || lower(word.chars[i]) != lower(prefix[i]))
            return false;
    return true;
}

bool word_is(struct word word, const char *string)
{
    return word_starts_with(word, string) && text_length(string) == word.length;
}

static unsigned digit_value(char c)
{
    if (c >= '0' && c <= '9')
        return (unsigned)(c - '0');
    return lower(c) >= 'a' ? (unsigned)(lower(c) - 'a' + 10) : UINT8_MAX;
}

bool word_digits(struct word word, unsigned base, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < word.length; i++) {
        unsigned digit = digit_value(word.chars[i]);
        if (digit >= base || __builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return word.length;
}

bool word_number(struct word word, uint64_t *value)
{
    return word_starts_with(word, "0x") ? word_digits(word_after(word, 2), 16, value)
                                        : word_digits(word, 10, value);
}

/* Levenshtein's, a row at a time. Both words are shorter than SUGGESTION_SIZE. */
static size_t edit_distance(struct word a, struct word b)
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

void suggestion_start(struct suggestion *suggestion, struct word typed)
{
    /* A name that needs half of the letters changed is no help. */
    *suggestion = (struct suggestion){.typed = typed, .distance = typed.length / 2 + 1};
}

void suggestion_consider(struct suggestion *suggestion, const char *name)
{
    struct word typed = suggestion->typed, candidate = word_of(name);
    size_t longer = max_u64(typed.length, candidate.length);
    if (longer >= SUGGESTION_SIZE || longer - min_u64(typed.length, candidate.length) >= suggestion->distance)
        return;
    size_t distance = edit_distance(typed, candidate);
    if (distance < suggestion->distance) {
        suggestion->distance = distance;
        __builtin_memcpy(suggestion->name, name, candidate.length + 1);
    }
}
