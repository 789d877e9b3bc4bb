/* `report` and `export`, which read a capture. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "host/commands/commands.h"
#include "host/symbols/symbolizer.h"
#include "host/system/files.h"
#include "lib/bits.h"
#include "lib/capture/read.h"
#include "lib/report/report.h"
#include "lib/text.h"

static const char *input_of(const struct settings *settings)
{
    return settings->input ? settings->input : DEFAULT_CAPTURE;
}

static enum status load(struct capture_reader *reader, const struct settings *settings)
{
    const char *path = input_of(settings);
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file)
        return fail(STATUS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    char bytes[1 << 16];
    for (size_t size; (size = fread(bytes, 1, sizeof bytes, file));)
        capture_read(reader, bytes, size);
    int error = ferror(file) ? errno : 0;
    fclose(file);
    capture_read_finish(reader);

    if (error)
        return fail(STATUS_BAD_INPUT, "cannot read %s: %s", path, strerror(error));
    if (reader->other_version && (!reader->runs || reader->profile.ended))
        return fail(STATUS_BAD_INPUT,
                    "%s has a capture of format version %u, and this bareperf reads version %u", path,
                    reader->other_version, CAPTURE_VERSION);
    if (!reader->runs)
        return fail(STATUS_BAD_INPUT,
                    "%s is not a capture: no line of it has a sound " CAPTURE_MARKER " record", path);
    if (reader->runs > 1)
        remark("%s holds %u runs; this is the last", path, reader->runs);
    return settings->symbols ? symbolize_functions(&reader->profile, settings->symbols) : STATUS_OK;
}

/* What arrived is shown all the same, but a script must not take it for the whole. */
static enum status judge(const struct profile *profile, const struct settings *settings)
{
    if (profile_is_whole(profile))
        return STATUS_OK;
    if (profile->lines_lost)
        complain("%lu of the %lu lines of %s are missing or damaged", profile->lines_lost, profile->lines,
                 input_of(settings));
    if (!profile->ended)
        complain("%s ends before the run does; was the serial capture stopped early?", input_of(settings));
    return STATUS_FAILED;
}

static enum status parse_keys(const char *text, unsigned *keys)
{
    static const struct {
        const char *name;
        enum sort_key key;
    } names[] = {{"image", SORT_IMAGE}, {"dso", SORT_IMAGE},       {"symbol", SORT_SYMBOL},
                 {"sym", SORT_SYMBOL},  {"function", SORT_SYMBOL}, {"address", SORT_ADDRESS},
                 {"line", SORT_LINE},   {"srcline", SORT_LINE}};

    for (size_t length; text && *(text += strspn(text, ", ")); text += length) {
        size_t i = 0;
        length = strcspn(text, ", ");
        while (i < LENGTH(names) &&
               (strlen(names[i].name) != length || strncasecmp(names[i].name, text, length) != 0))
            i++;
        if (i == LENGTH(names))
            return fail(STATUS_BAD_INPUT,
                        "cannot sort by '%.*s'; choose from image, symbol, address and line", (int)length,
                        text);
        *keys |= names[i].key;
    }
    return STATUS_OK;
}

enum status command_report(const struct settings *settings)
{
    static struct capture_reader reader;
    const struct profile *profile = &reader.profile;
    struct report_options options = {.rows = settings->rows, .all_functions = true};
    char **lines = NULL;

    enum status status = parse_keys(settings->sort, &options.keys);
    if (status == STATUS_OK)
        status = load(&reader, settings);
    if (status == STATUS_OK && options.keys & SORT_LINE)
        status = symbolize_lines(profile, settings->symbols, &lines);
    if (status == STATUS_OK) {
        options.lines = (const char *const *)lines;
        report_profile(stdout, profile, &options);
        status = judge(profile, settings);
    }
    for (size_t i = 0; lines && i < profile->frames.count; i++)
        free(lines[i]);
    free(lines);
    return status;
}

static const struct profile_event *choose_event(const struct profile *profile,
                                                const struct settings *settings)
{
    const char *name = settings->events.count ? settings->events.items[settings->events.count - 1] : NULL;
    const struct profile_event *chosen = NULL;
    char names[1024];
    struct text sampled = text_over(names, sizeof names);
    unsigned count = 0;

    for (const struct profile_event *event = profile->events; event < profile->events + profile->event_count;
         event++) {
        if (!(event->record.flags & EVENT_SAMPLED) && !event->total.samples)
            continue;
        text_add(&sampled, "%s%s", count++ ? ", " : "", event->record.name);
        if (!chosen && (!name || strcasecmp(name, event->record.name) == 0))
            chosen = event;
    }
    if (!count)
        complain("%s has no samples", input_of(settings));
    else if (!chosen)
        complain("%s has no samples of %s, only of %s", input_of(settings), name, names);
    else if (!name && count > 1)
        remark("exporting %s; -e chooses among %s", chosen->record.name, names);
    return chosen;
}

enum status command_export(const struct settings *settings)
{
    static struct capture_reader reader;
    if (!settings->format || strcasecmp(settings->format, "folded") != 0)
        return fail(STATUS_BAD_INPUT, "export needs --format folded, which is the one format that it writes");
    if (settings->output &&
        check_output(settings->output, (const char *[]){input_of(settings), settings->symbols, NULL}) !=
            STATUS_OK)
        return STATUS_BAD_INPUT;
    enum status status = load(&reader, settings);
    if (status != STATUS_OK)
        return status;
    const struct profile_event *event = choose_event(&reader.profile, settings);
    if (!event)
        return STATUS_BAD_INPUT;

    char *text = NULL;
    size_t size = 0;
    FILE *out = settings->output ? open_memstream(&text, &size) : stdout;
    report_folded(out, &reader.profile, event);
    if (settings->output) {
        fclose(out);
        status = save_file(settings->output, (struct mapping){text, size}, false);
        free(text);
    }
    return status == STATUS_OK ? judge(&reader.profile, settings) : status;
}
