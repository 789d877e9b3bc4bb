#include "host/boot/lines.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/bits.h"
#include "lib/util/message.h"

#define LONGEST_LINE  200
#define U_BOOT_PROMPT "=> "

static const struct last_words all_last_words[] = {
    {GUEST_UEFI, "BdsDxe: No bootable option or device was found", "nothing to boot",
     "the firmware found nothing that it could boot"},
    {GUEST_OTHER_FIRMWARE, "No bootable device", "nothing to boot", NULL},
    {GUEST_KERNEL, "Kernel panic - not syncing", "a panic", "the kernel panicked"},
};
static const struct last_words at_prompt = {GUEST_OTHER_FIRMWARE, U_BOOT_PROMPT, "U-Boot's prompt", NULL};

/* The latest lines matter most. */
static void add_note(struct lines *lines, char *text)
{
    if (lines->notes.count == CAPTURE_MAX_NOTES) {
        const size_t half = CAPTURE_MAX_NOTES / 2;
        for (size_t i = 0; i < half; i++)
            free(lines->notes.items[i].text);
        memmove(lines->notes.items, lines->notes.items + half, half * sizeof *lines->notes.items);
        lines->notes.count = half;
    }
    *vector_add(&lines->notes) = (struct note){lines->now_ns, lines->source, text};
}

static void on_text(void *context, const char *text)
{
    struct lines *lines = context;
    text += strspn(text, " \t");
    if (!*text || (lines->is_closed && lines->source == NOTE_CONSOLE))
        return;
    lines->has_arrived |= lines->until && strstr(text, lines->until);
    for (size_t i = 0; i < LENGTH(all_last_words); i++)
        if (all_last_words[i].of == lines->kind && strstr(text, all_last_words[i].text))
            lines->ended = &all_last_words[i];
    char *copy = format_string("%.*s", LONGEST_LINE, text);
    make_printable(copy);
    add_note(lines, copy);
}

/* The driver sends one line when it starts, and the rest at its end. The guest may be in mid-line then. */
static void on_capture_line(void *context, const struct capture_line *line)
{
    struct lines *lines = context;
    const char *text = lines->sources[lines->source].scanner.line;
    char *before = format_string(
        "%.*s", (int)(strstr(text, CAPTURE_MARKER) ? strstr(text, CAPTURE_MARKER) - text : 0), text);
    on_text(lines, before);
    free(before);
    lines->is_closed |= lines->kind == GUEST_UEFI && line->sound && line->number;
}

static void take_codes(struct lines *lines, const char *codes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const uint8_t code = (uint8_t)codes[i];
        if (code + 1 != lines->last_code)
            add_note(lines, format_string("0x%02x", code));
        lines->last_code = code + 1;
    }
}

void lines_read(struct lines *lines, uint64_t now_ns)
{
    char bytes[1 << 14];
    lines->now_ns = max_u64(lines->now_ns, now_ns);
    for (lines->source = 0; lines->source < NOTE_SOURCES; lines->source++) {
        struct line_source *source = &lines->sources[lines->source];
        source->scanner.on_line = on_capture_line;
        source->scanner.on_text = on_text;
        source->scanner.context = lines;
        for (ssize_t size; (size = pread(source->file, bytes, sizeof bytes, source->read)) > 0;
             source->read += size)
            if (lines->source == NOTE_POST)
                take_codes(lines, bytes, (size_t)size);
            else if (!lines->is_closed || lines->source != NOTE_CONSOLE)
                log_scan(&source->scanner, bytes, (size_t)size);
    }
    const struct log_scanner *console = &lines->sources[NOTE_CONSOLE].scanner;
    if (lines->kind == at_prompt.of && console->length == strlen(U_BOOT_PROMPT) &&
        memcmp(console->line, U_BOOT_PROMPT, console->length) == 0)
        lines->ended = &at_prompt;
    lines->has_arrived |=
        lines->until && memmem(console->line, console->length, lines->until, strlen(lines->until));
}

void lines_finish(struct lines *lines)
{
    lines_read(lines, lines->now_ns);
    for (lines->source = 0; lines->source < NOTE_POST; lines->source++)
        log_scan_finish(&lines->sources[lines->source].scanner);
}

void lines_free(struct lines *lines)
{
    for (size_t i = 0; i < lines->notes.count; i++)
        free(lines->notes.items[i].text);
    free(lines->notes.items);
}
