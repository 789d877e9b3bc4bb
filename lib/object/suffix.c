#include "lib/object/suffix.h"

#include <string.h>

#include "lib/base/bits.h"
#include "lib/util/alloc.h"

#define DIGITS "0123456789"

static const char *const numbers[] = {".llvm", ".lto_priv", ".__uniq"};
static const char *const clones[] = {".constprop", ".isra", ".part", ".cold", ".localalias", ".specialized"};

struct suffix {
    const char *start; /* the end of the name if there is none */
    size_t length;
};

/* The first that `words` has, with any numbers after it. In Rust's legacy names two dots stand for "::". */
static struct suffix find(const char *name, const char *const *words, size_t count)
{
    const char *end = name + strcspn(name, " ");
    for (const char *dot = name; (dot = memchr(dot, '.', (size_t)(end - dot))); dot++) {
        for (size_t i = 0; i < count && dot > name && dot[-1] != '.'; i++) {
            size_t length = 1 + strcspn(dot + 1, ". ");
            if (strncmp(dot, words[i], length) != 0 || words[i][length])
                continue;
            while (dot[length] == '.' && strspn(dot + length + 1, DIGITS))
                length += 1 + strspn(dot + length + 1, DIGITS);
            return (struct suffix){dot, length};
        }
    }
    return (struct suffix){end, 0};
}

static struct suffix find_number(const char *name)
{
    return find(name, numbers, LENGTH(numbers));
}

static struct suffix find_clone(const char *name)
{
    return find(name, clones, LENGTH(clones));
}

size_t suffix_start(const char *name)
{
    return min_u64((size_t)(find_number(name).start - name), (size_t)(find_clone(name).start - name));
}

bool suffix_marks_clone(const char *name)
{
    return find_clone(name).length;
}

bool suffix_same_numbers(const char *a, const char *b)
{
    const struct suffix of_a = find_number(a), of_b = find_number(b);
    return of_a.length == of_b.length && memcmp(of_a.start, of_b.start, of_a.length) == 0;
}

char *suffix_drop_numbers(const char *name)
{
    char *copy = format_string("%s", name);
    for (struct suffix suffix; (suffix = find_number(copy)).length;) {
        const char *rest = suffix.start + suffix.length;
        memmove(copy + (suffix.start - copy), rest, strlen(rest) + 1);
    }
    return copy;
}
