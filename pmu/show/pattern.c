#include "pmu/show/pattern.h"

#include <ctype.h>
#include <string.h>

static int folded(char c)
{
    return tolower((unsigned char)c);
}

static bool in_set(const char *set, const char *end, char c)
{
    bool negated = *set == '!' || *set == '^';
    for (set += negated; set < end; set++) {
        const char *low = set;
        if (set + 2 < end && set[1] == '-')
            set += 2;
        if (folded(c) >= folded(*low) && folded(c) <= folded(*set))
            return !negated;
    }
    return negated;
}

/* What follows the pattern's first element if that accepts `c`, or else NULL. */
static const char *accept(const char *pattern, char c)
{
    const char *end = *pattern == '[' ? strchr(pattern, ']') : NULL;
    if (end)
        return in_set(pattern + 1, end, c) ? end + 1 : NULL;
    return *pattern == '?' || folded(*pattern) == folded(c) ? pattern + 1 : NULL;
}

/* On a mismatch, only the latest star need match one more character, so there is no recursion. */
bool pattern_matches(const char *pattern, const char *text)
{
    if (!pattern)
        return true;
    bool anywhere = !strpbrk(pattern, "*?[");
    const char *after_star = anywhere ? pattern : NULL, *star_took = text;
    while (*text && (*pattern || !anywhere)) {
        const char *next = accept(pattern, *text);
        if (*pattern == '*') {
            after_star = ++pattern;
            star_took = text;
        } else if (next) {
            pattern = next;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++star_took;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}
