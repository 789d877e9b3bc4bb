#include "lib/profile/read.h"

#include <stdlib.h>
#include <string.h>

#include "lib/profile/records.h"

#define ESCAPE '\033'

static void apply_line(void *context, const struct capture_line *line, uint64_t lost)
{
    struct capture_reader *reader = context;
    struct profile *profile = &reader->profile;
    profile->lines = reader->next_line += line ? 1 : lost;
    profile->ended = false; /* the host adds to a boot's run after the driver has ended it */
    if (!line || !read_records(reader, line->records))
        profile->lines_lost += line ? 1 : lost;
}

static bool is_past_wanted_run(const struct capture_reader *reader)
{
    return reader->wanted_run && reader->runs > reader->wanted_run;
}

/* Version 1 did not state it, and in a later one the fact may have been lost. */
static void guess_kind(struct profile *profile)
{
    if (profile->kind == PROFILE_UNSTATED && profile->marks.count && profile->wall_samples.count)
        profile->kind = PROFILE_BOOT;
}

static void end_run(struct capture_reader *reader, bool is_kept)
{
    if (!reader->runs || is_past_wanted_run(reader))
        return;
    if (reader->window)
        window_flush(reader->window, apply_line, reader);
    guess_kind(&reader->profile);
    if (reader->listener.run_ended)
        reader->listener.run_ended(reader->listener.context, reader->runs, &reader->profile, is_kept);
}

static void begin_run(struct capture_reader *reader, uint16_t run)
{
    end_run(reader, reader->runs == reader->wanted_run);
    reader->runs++;
    reader->run = run;
    if (is_past_wanted_run(reader))
        return;
    profile_clear(&reader->profile);
    reader->next_line = 0;
    if (reader->is_writers_own)
        return;
    reader->window = reader->window ? reader->window : allocate(1, sizeof *reader->window);
    window_clear(reader->window);
}

static void add_line(struct capture_reader *reader, const struct capture_line *line)
{
    if (is_past_wanted_run(reader))
        return;
    reader->other_version = 0;
    reader->profile.version = line->version;
    if (reader->window)
        window_add(reader->window, line, apply_line, reader);
    else if (!capture_line_is_parity(line))
        apply_line(reader, line, 0);
}

/*
 * Two runs of an emulator can be equal to the last bit, tag included. So a line 0 that comes again starts a
 * new run if line 1 follows it, and is only a repeat if not.
 */
static void take_line(struct capture_reader *reader, const struct capture_line *line)
{
    bool is_data = !capture_line_is_parity(line);
    bool restarts = reader->may_restart && is_data && line->number == 1 && line->run == reader->run;
    if (!reader->runs || line->run != reader->run || restarts)
        begin_run(reader, line->run);
    if (restarts && capture_check_line(&reader->first_line))
        add_line(reader, &reader->first_line);

    reader->may_restart = is_data && line->number == 0 && reader->next_line > 1;
    if (reader->may_restart)
        reader->first_line = *line;
    add_line(reader, line);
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
        else if (!capture_version_is_known(line.version))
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
    end_run(reader, true);
    symbols_sort(profile_symbols(&reader->profile));
}

void capture_read_clear(struct capture_reader *reader)
{
    profile_clear(&reader->profile);
    free(reader->window);
    reader->window = NULL;
    reader->runs = 0;
}
