/* The formats are those of coreboot's util/cbmem. Times are in microseconds since reset. */
#include "host/captures/cbmem.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/bits.h"

#define MAX_DIGITS 15U        /* so that nanoseconds fit */
#define OUTSIDE    UINT64_MAX /* stands for a time that is negative or too large */

typedef VECTOR(struct mark) stamps;

/* Takes microseconds, which may have commas and a sign, from the end of `text`. */
static bool take_last_time(char *text, uint64_t *ns)
{
    char *end = text + strlen(text);
    unsigned digits = 0;
    *ns = 0;
    for (uint64_t unit = 1000; end > text && (isdigit((unsigned char)end[-1]) || end[-1] == ','); end--) {
        if (end[-1] == ',')
            continue;
        *ns += unit * (uint64_t)(end[-1] - '0');
        unit *= 10;
        digits++;
    }
    const bool is_negative = end > text && end[-1] == '-';
    end[-is_negative] = '\0';
    if (is_negative || digits > MAX_DIGITS)
        *ns = OUTSIDE;
    return digits;
}

static void trim_end(char *text)
{
    for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
        text[--length] = '\0';
}

/* "  11:start of bootblock      12,345 (678)", or with tabs "11  12345  678  start of bootblock". NULL if
 * neither. */
static char *parse_line(char *line, uint64_t *ns)
{
    char *id = line + strspn(line, " "), *rest = id + strspn(id, "0123456789");
    trim_end(line);
    if (rest == id || (*rest != '\t' && *rest != ':'))
        return NULL;
    if (*rest++ == '\t') {
        char *time = strsep(&rest, "\t");
        strsep(&rest, "\t");
        return take_last_time(time, ns) && !*time ? rest : NULL;
    }
    char *step = strrchr(rest, '(');
    if (step && rest[strlen(rest) - 1] == ')')
        *step = '\0';
    trim_end(rest);
    if (!take_last_time(rest, ns))
        return NULL;
    trim_end(rest);
    return rest;
}

static stamps parse(struct bytes text)
{
    stamps list = {0};
    char *copy = strndup(text.next ? (const char *)text.next : "", bytes_left(&text));
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        uint64_t ns;
        char *name = parse_line(line, &ns);
        if (!name || !*name)
            continue;
        make_printable(name);
        *vector_add(&list) = (struct mark){ns, format_string("coreboot: %.80s", name), MARK_ADDED};
    }
    free(copy);
    return list;
}

static int by_time(const void *left, const void *right)
{
    const struct mark *a = left, *b = right;
    return a->time_ns != b->time_ns ? (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns)
                                    : strcmp(a->name, b->name);
}

/* Takes its name. */
static void insert_mark(struct profile *profile, struct mark stamp)
{
    struct mark *place = vector_add(&profile->marks);
    for (; place > profile->marks.items && place[-1].time_ns > stamp.time_ns; place--)
        *place = place[-1];
    *place = stamp;
}

/* coreboot is over by the capture's first mark after reset. Any later stamps are its payload's or a kernel's.
 */
static size_t count_coreboots_own(const struct profile *profile, const stamps *list)
{
    const struct mark *mark = profile->marks.items;
    size_t count = 0;
    while (!mark->time_ns && mark + 1 < profile->marks.items + profile->marks.count)
        mark++;
    while (count < list->count && list->items[count].time_ns < mark->time_ns)
        count++;
    return count;
}

static void begin_phase(struct profile *profile, const char *name, uint64_t time_ns)
{
    insert_mark(profile, (struct mark){time_ns, format_string("%s", name), MARK_ADDED_PHASE});
}

enum status cbmem_add(struct profile *profile, struct bytes text, const char *path)
{
    if (!profile_is_boot(profile) || !profile->marks.count)
        return fail(STATUS_BAD_INPUT, "--cbmem goes with the capture of a boot");
    if (profile_fact(profile, FACT_ORIGIN))
        return fail(STATUS_BAD_INPUT,
                    "--cbmem needs times from reset, and this capture's are from the driver's start");
    const uint64_t end_ns = profile->marks.items[profile->marks.count - 1].time_ns;
    stamps list = parse(text);
    if (!list.count)
        return fail(STATUS_BAD_INPUT, "%s is not what `cbmem -t` or `cbmem -T` prints", path);

    size_t added = 0;
    qsort(list.items, list.count, sizeof *list.items, by_time);
    const size_t own = count_coreboots_own(profile, &list);
    if (own)
        begin_phase(profile, "coreboot", list.items[0].time_ns);
    for (const struct mark *stamp = list.items; stamp < list.items + list.count; stamp++) {
        if (stamp->time_ns >= end_ns) {
            free(stamp->name);
            continue;
        }
        if (stamp + 1 < list.items + list.count && stamp[1].time_ns < end_ns &&
            stamp[1].time_ns > stamp->time_ns)
            *vector_add(&profile->spans) = (struct span){SPAN_REGION, .began_ns = stamp->time_ns,
                                                         .duration_ns = stamp[1].time_ns - stamp->time_ns,
                                                         .label = format_string("%s", stamp->name)};
        insert_mark(profile, *stamp);
        if (++added == own)
            begin_phase(profile, "payload", stamp->time_ns);
    }
    if (added && added < list.count)
        remark("left out %zu of the %zu timestamps of %s, as before reset or after this boot's end",
               list.count - added, list.count, path);
    free(list.items);
    return added
               ? STATUS_OK
               : fail(STATUS_BAD_INPUT,
                      "all the times of %s are before reset or after this boot's end; is it of another boot?",
                      path);
}
