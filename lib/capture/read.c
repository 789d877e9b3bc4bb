#include "lib/capture/read.h"

#include <string.h>

#include "lib/capture/line.h"

#define ESCAPE '\033'

static void take_line(struct capture_reader *reader, const struct capture_line *line)
{
    struct profile *profile = &reader->profile;
    uint16_t run = line->run;
    uint64_t number = line->number;

    /* An emulator's runs can be alike to the last bit, tag included, so a first line after an end is a new
     * run. */
    if (!reader->runs || run != reader->run || (number == 0 && (profile->ended || reader->next_line > 1))) {
        profile_clear(profile);
        reader->runs++;
        reader->run = run;
        reader->next_line = 0;
    }
    reader->other_version = 0;
    if (number < reader->next_line || number > UINT32_MAX)
        return;
    profile->lines_lost += number - reader->next_line;
    profile->lines = reader->next_line = number + 1;
    if (!capture_apply_records(reader, line->records))
        profile->lines_lost++;
}

static void end_line(struct capture_reader *reader)
{
    const struct capture_listener *listener = &reader->listener;
    struct capture_line line;
    bool is_capture = false;

    reader->line[reader->length] = '\0';
    reader->length = 0;
    reader->escape = IN_TEXT;
    for (const char *at = reader->line; (at = capture_find_line(at, CAPTURE_MARKER, &line));
         is_capture = true) {
        if (line.sound)
            take_line(reader, &line);
        else if (line.version != CAPTURE_VERSION)
            reader->other_version = line.version;
    }
    if (!is_capture && listener->text && reader->runs && !reader->profile.ended)
        listener->text(listener->context, reader->line);
}

static void add_char(struct capture_reader *reader, char c)
{
    /* Of an endless line, keep an end long enough to hold a whole capture line. */
    const size_t half = sizeof reader->line / 2;
    if (reader->length == sizeof reader->line - 1) {
        reader->length -= half;
        memmove(reader->line, reader->line + half, reader->length);
    }
    reader->line[reader->length++] = c;
    reader->escape = IN_TEXT; /* our marker may have cut a sequence short */
}

/* Terminals add escape sequences anywhere. Dropping NULs reads UTF-16 too, as capture lines are ASCII. */
void capture_read(struct capture_reader *reader, const char *bytes, size_t size)
{
    for (const char *end = bytes + size; bytes < end; bytes++) {
        char c = *bytes;
        if (!c)
            continue;
        bool ends_line = c == '\r' || (c == '\n' && !reader->after_return);
        reader->after_return = c == '\r';
        if (ends_line)
            end_line(reader);
        else if (c == ESCAPE)
            reader->escape = AFTER_ESCAPE;
        else if (c == '\n')
            continue;
        else if (reader->escape == IN_TEXT || c == CAPTURE_MARKER[0])
            add_char(reader, c);
        else if (reader->escape == AFTER_ESCAPE && c == '[')
            reader->escape = IN_CONTROL_SEQUENCE;
        else if (c >= (reader->escape == AFTER_ESCAPE ? '0' : '@'))
            reader->escape = IN_TEXT;
    }
}

void capture_read_finish(struct capture_reader *reader)
{
    if (reader->length)
        end_line(reader);
    symbols_sort(profile_symbols(&reader->profile));
}
