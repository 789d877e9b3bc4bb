/* Pieces of the user's text, compared without regard to letter case. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct slice {
    const char *chars;
    size_t length;
};

struct slice slice_of(const char *string);

/* What is left after `count` characters, which it must have. */
struct slice slice_after(struct slice slice, size_t count);

bool slice_starts_with(struct slice slice, const char *prefix);
bool slice_is(struct slice slice, const char *string);

/* False if it is empty, has another character than a digit of `base`, or needs more than 64 bits. */
bool slice_digits(struct slice slice, unsigned base, uint64_t *value);

/* Decimal, or hexadecimal after 0x. */
bool slice_number(struct slice slice, uint64_t *value);

#define SUGGESTION_SIZE 96U

/* The search for the name that a misspelt slice was meant to be. */
struct suggestion {
    struct slice typed;
    size_t distance;
    char name[SUGGESTION_SIZE]; /* empty while nothing is close */
};

void suggestion_start(struct suggestion *suggestion, struct slice typed);
void suggestion_consider(struct suggestion *suggestion, const char *name);
