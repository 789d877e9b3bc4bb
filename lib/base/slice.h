/* Substrings of the user's text. Comparisons ignore case. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct slice {
    const char *chars;
    size_t length;
};

struct slice slice_of(const char *string);

/* Drops the first `count` characters. The slice must have that many. */
struct slice slice_after(struct slice slice, size_t count);

bool slice_starts_with(struct slice slice, const char *prefix);
bool slice_is(struct slice slice, const char *string);

/* False if it is empty, has a character that is not a digit in `base`, or overflows 64 bits. */
bool slice_digits(struct slice slice, unsigned base, uint64_t *value);

/* Decimal, or hexadecimal after 0x. */
bool slice_number(struct slice slice, uint64_t *value);

#define SUGGESTION_SIZE 96U

/* Finds the name closest to a misspelt one, for "did you mean". */
struct suggestion {
    struct slice typed;
    size_t distance;
    char name[SUGGESTION_SIZE]; /* empty while nothing is close */
};

void suggestion_start(struct suggestion *suggestion, struct slice typed);
void suggestion_consider(struct suggestion *suggestion, const char *name);
