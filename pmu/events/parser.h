/* The parts of event_parse(). */
#pragma once

#include "lib/base/slice.h"
#include "pmu/events/event.h"

/* ---- scanner.c: a cursor in the text, and errors that point into it ---- */

struct scanner {
    const char *text;
    const char *next;
    struct text *error;
};

/* Takes `c` if it is next. This and scan_word() skip white space first. */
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

/* ---- terms.c: one event up to its modifiers: a name, rNNN, NAME/TERMS/, PMU/TERMS/ or a tracepoint ---- */

/* Fills in all but what the modifiers and the group decide. `name` is set only by name=. */
bool terms_scan(struct scanner *scanner, const struct pmu *pmu, struct event_tables tables,
                struct event *event);

/* ---- modifiers.c: the letters after an event or a group, as in cycles:kD ---- */

typedef uint16_t modifier_set;

/* Adds the letters at the cursor, of which there may be none. */
bool modifiers_scan(struct scanner *scanner, bool of_group, modifier_set *modifiers);

/* Whether every letter is a modifier. */
bool modifiers_spell(struct slice word);

/* `modifiers` are the event's own and its group's, together. */
void modifiers_apply(modifier_set modifiers, struct event *event);

/* Adds to the event's name the rings that its group asks for, so that {cycles}:u and {cycles}:k differ. */
void modifiers_rename(modifier_set own, modifier_set of_group, struct event *event);
