#include "lib/capture/read.h"

#include <stdlib.h>
#include <string.h>

#define CRC_BYTES 4U
#define ESCAPE    '\033'

/* Returns the size decoded, stopping at the first character that is not base64. */
static size_t decode(const char *text, uint8_t bytes[CAPTURE_MAX_LINE])
{
    static uint8_t value_plus_one[256];
    for (uint8_t i = 0; !value_plus_one['/'] && i < 64; i++)
        value_plus_one[(uint8_t)capture_alphabet[i]] = i + 1;

    size_t size = 0;
    uint32_t pending = 0;
    unsigned bits = 0;
    for (; value_plus_one[(uint8_t)*text] && size < CAPTURE_MAX_LINE; text++) {
        pending = pending << 6 | (value_plus_one[(uint8_t)*text] - 1U);
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            bytes[size++] = (uint8_t)(pending >> bits);
        }
    }
    return size;
}

static void take_line(struct capture_reader *reader, struct bytes line)
{
    struct profile *profile = &reader->profile;
    uint16_t run = (uint16_t)bytes_fixed(&line, 2);
    uint64_t number = bytes_number(&line);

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
    if (!capture_apply_records(reader, line))
        profile->lines_lost++;
}

/* `text` follows a marker. Returns whether it has the shape of a capture line, sound or not. */
static bool try_marker(struct capture_reader *reader, const char *text)
{
    size_t digits = strspn(text, "0123456789");
    if (!digits || digits > 4 || text[digits] != ':')
        return false;
    uint8_t bytes[CAPTURE_MAX_LINE];
    size_t size = decode(text + digits + 1, bytes);
    if (size <= CRC_BYTES)
        return false;

    unsigned version = (unsigned)strtoul(text, NULL, 10);
    size -= CRC_BYTES;
    if (version != CAPTURE_VERSION)
        reader->other_version = version;
    else if (bytes_fixed(&(struct bytes){bytes + size, bytes + size + CRC_BYTES, false}, CRC_BYTES) ==
             capture_crc(bytes, size))
        take_line(reader, (struct bytes){bytes, bytes + size, false});
    return true;
}

static void end_line(struct capture_reader *reader)
{
    const struct capture_listener *listener = &reader->listener;
    bool is_capture = false;

    reader->line[reader->length] = '\0';
    reader->length = 0;
    reader->escape = IN_TEXT;
    for (const char *at = reader->line; (at = strstr(at, CAPTURE_MARKER)); at++)
        is_capture |= try_marker(reader, at + strlen(CAPTURE_MARKER));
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
