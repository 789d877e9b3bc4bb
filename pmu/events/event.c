/*
 * list:  item [',' list]
 * item:  event | [NAME] '{' event [',' event]... '}' [':' MODIFIERS]
 * event: NAME [':' MODIFIERS] | NAME '/' TERMS '/' [MODIFIERS]
 * A NAME may be a tracepoint's, which has a colon of its own.
 */
#include "pmu/events/event.h"

#include "pmu/events/parser.h"

/* New events are built past the list's end, and become part of it only once the whole text is good. */
struct parser {
    struct scanner scanner;
    const struct pmu *pmu;
    struct event_tables tables;
    struct event *events;
    unsigned count;
    modifier_set modifiers[MAX_EVENTS];
    bool named_by_user[MAX_EVENTS];
};

/* Without its white space, and cut short with "..." if it is too long. */
static void name_as_typed(struct event *event, const char *start, const char *end)
{
    struct text name = text_over(event->name, EVENT_NAME_SIZE - 3);
    for (; start < end && name.length + 1 < name.capacity; start++)
        if (*start > ' ')
            text_add(&name, "%c", *start);
    name.capacity = EVENT_NAME_SIZE;
    if (start < end)
        text_add(&name, "...");
}

static bool parse_event(struct parser *parser, unsigned group)
{
    struct scanner *scanner = &parser->scanner;
    if (parser->count >= MAX_EVENTS)
        return scan_fail(scanner, scan_word(scanner, ""), "too many events: the limit is %u", MAX_EVENTS);

    unsigned index = parser->count++;
    struct event *event = &parser->events[index];
    *event = (struct event){.group = (uint8_t)group};
    const char *start = scanner->next;
    if (!terms_scan(scanner, parser->pmu, parser->tables, event))
        return false;
    bool after_terms = scanner->next[-1] == '/';
    if ((scan_char(scanner, ':') || after_terms) &&
        !modifiers_scan(scanner, false, &parser->modifiers[index]))
        return false;

    parser->named_by_user[index] = event->name[0];
    if (!event->name[0])
        name_as_typed(event, start, scanner->next);
    return true;
}

/* perf lets a group have a name, which nothing uses. */
static bool opens_group(struct scanner *scanner)
{
    const char *start = scanner->next;
    scan_word(scanner, "");
    if (scan_char(scanner, '{'))
        return true;
    scanner->next = start;
    return false;
}

static bool parse_members(struct parser *parser, modifier_set *shared)
{
    struct scanner *scanner = &parser->scanner;
    unsigned first = parser->count;
    do {
        if (!parse_event(parser, first))
            return false;
    } while (scan_char(scanner, ','));
    if (!scan_char(scanner, '}'))
        return scan_fail_expecting(scanner, "',' or the closing '}'");
    return !scan_char(scanner, ':') || modifiers_scan(scanner, true, shared);
}

static bool parse_item(struct parser *parser)
{
    unsigned first = parser->count;
    modifier_set shared = 0;
    if (!(opens_group(&parser->scanner) ? parse_members(parser, &shared) : parse_event(parser, first)))
        return false;
    for (unsigned i = first; i < parser->count; i++) {
        modifiers_apply(parser->modifiers[i] | shared, &parser->events[i]);
        if (!parser->named_by_user[i])
            modifiers_rename(parser->modifiers[i], shared, &parser->events[i]);
    }
    return true;
}

bool event_parse(struct event_list *list, const char *text, const struct pmu *pmu, struct event_tables tables,
                 struct text *error)
{
    struct parser parser = {
        .scanner = {.text = text, .next = text, .error = error},
        .pmu = pmu,
        .tables = tables,
        .events = list->events,
        .count = list->count,
    };
    do {
        if (!parse_item(&parser))
            return false;
    } while (scan_char(&parser.scanner, ','));
    if (!scan_char(&parser.scanner, '\0'))
        return scan_fail_expecting(&parser.scanner, "',' or the end of the events");
    list->count = parser.count;
    return true;
}
