/* A cursor in the text of an event list, and errors that point into it. */
#include "pmu/events/parser.h"

#include "lib/base/bits.h"

/* How much of a long text an error shows, and how much of that may come before the fault. */
#define EXCERPT_WIDTH 100U
#define EXCERPT_LEAD  60U

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static void skip_spaces(struct scanner *scanner)
{
    while (is_space(*scanner->next))
        scanner->next++;
}

bool scan_char(struct scanner *scanner, char c)
{
    skip_spaces(scanner);
    if (*scanner->next != c)
        return false;
    scanner->next += c != '\0';
    return true;
}

static bool is_word_char(char c, const char *also)
{
    for (; *also; also++)
        if (c == *also)
            return true;
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '.' || c == '-';
}

struct slice scan_word(struct scanner *scanner, const char *also)
{
    skip_spaces(scanner);
    struct slice word = {scanner->next, 0};
    for (; is_word_char(*scanner->next, also); scanner->next++)
        word.length++;
    return word;
}

/*
 * One column a byte, whatever the byte is, so that the carets line up and no control code reaches a terminal.
 */
static void point_at(const struct scanner *scanner, struct slice fault)
{
    size_t length = text_length(scanner->text), at = (size_t)(fault.chars - scanner->text);
    size_t first = length > EXCERPT_WIDTH && at > EXCERPT_LEAD ? at - EXCERPT_LEAD : 0;
    size_t end = min_u64(length, first + EXCERPT_WIDTH);

    text_add(scanner->error, first ? "\n  ..." : "\n  ");
    for (size_t i = first; i < end; i++) {
        char c = scanner->text[i];
        text_add(scanner->error, "%c", c >= ' ' && c <= '~' ? c : is_space(c) ? ' ' : '?');
    }
    text_add(scanner->error, "%s\n  %s", end < length ? "..." : "", first ? "   " : "");
    for (size_t i = first; i <= at || i < min_u64(at + fault.length, end); i++)
        text_add(scanner->error, i < at ? " " : "^");
}

bool scan_fail(struct scanner *scanner, struct slice fault, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_add_list(scanner->error, format, arguments);
    va_end(arguments);
    point_at(scanner, fault);
    return false;
}

bool scan_fail_expecting(struct scanner *scanner, const char *expected)
{
    return scan_fail(scanner, scan_word(scanner, ""), "expected %s", expected);
}

bool scan_fail_unknown(struct scanner *scanner, const char *kind, const struct suggestion *suggestion,
                       const char *advice)
{
    text_add(scanner->error, "unknown %s '%.*s'; ", kind, QUOTED(suggestion->typed));
    if (suggestion->name[0])
        return scan_fail(scanner, suggestion->typed, "did you mean '%s'?", suggestion->name);
    return scan_fail(scanner, suggestion->typed, "%s", advice);
}
