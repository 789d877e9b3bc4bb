/* Pieces of the user's text, compared without regard to letter case. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct word {
    const char *chars;
    size_t length;
};

struct word word_of(const char *string);

/* What is left after `count` characters, which it must have. */
struct word word_after(struct word word, size_t count);

bool word_starts_with(struct word word, const char *prefix);
bool word_is(struct word word, const char *string);

/* False if it is empty, has another character than a digit of `base`, or needs more than 64 bits. */
bool word_digits(struct word word, unsigned base, uint64_t *value);

/* Decimal, or hexadecimal after 0x. */
bool word_number(struct word word, uint64_t *value);

#define SUGGESTION_SIZE 96U

/* The search for the name that a misspelt word was meant to be. */
struct suggestion {
    struct word typed;
    size_t distance;
    char name[SUGGESTION_SIZE]; /* empty while nothing is close */
};

void suggestion_start(struct suggestion *suggestion, struct word typed);
void suggestion_consider(struct suggestion *suggestion, const char *name);
