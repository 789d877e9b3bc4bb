/* A cursor in the text of an event list, and errors that point into it. */
#pragma once

#include "lib/base/slice.h"
#include "lib/base/text.h"

struct scanner {
    const char *text;
    const char *next;
    struct text *error;
};

/* Each of these skips white space first. */
bool scan_char(struct scanner *scanner, char c);

/* Letters, digits, `_`, `.`, `-` and the characters of `also`. May be empty. */
struct slice scan_word(struct scanner *scanner, const char *also);

/* Each of these writes the cause, the text and the carets, and returns false. */
__attribute__((format(printf, 3, 4))) bool scan_fail(struct scanner *scanner, struct slice fault,
                                                     const char *format, ...);
bool scan_fail_expecting(struct scanner *scanner, const char *expected);

/* "unknown KIND 'word'", with the suggestion if there is one, or else `advice`. */
bool scan_fail_unknown(struct scanner *scanner, const char *kind, const struct suggestion *suggestion,
                       const char *advice);

/* For "%.*s": a word, cut short enough to leave room for the rest of the message. */
#define QUOTED(word) (word).length < SUGGESTION_SIZE ? (int)(word).length : (int)SUGGESTION_SIZE, (word).chars
