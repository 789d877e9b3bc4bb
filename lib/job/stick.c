#include "lib/job/stick.h"

#define DOS_END_OF_FILE 0x1AU

struct job_reader {
    struct bytes rest;
    unsigned unit; /* bytes a character: 2 for UTF-16, which the UEFI shell's editor and PowerShell write */
    bool big_endian;
    const char *flaw; /* once set, what is wrong with the file */
};

static struct job_reader reader_over(struct bytes file)
{
    const uint64_t mark = bytes_field(file, 0, 2);
    const bool is_utf16 = mark == 0xFEFF || mark == 0xFFFE;
    bytes_take(&file, is_utf16 ? 2 : bytes_field(file, 0, 3) == 0xBFBBEF ? 3 : 0);
    return (struct job_reader){file, is_utf16 ? 2 : 1, mark == 0xFFFE, NULL};
}

/* Returns 0 at the end of the file. */
static unsigned next_char(struct job_reader *reader)
{
    if (bytes_left(&reader->rest) < reader->unit)
        return 0;
    const uint16_t stored = (uint16_t)bytes_fixed(&reader->rest, reader->unit);
    const unsigned c = reader->big_endian ? __builtin_bswap16(stored) : stored;
    if (!c)
        reader->flaw = "is not text, or is UTF-16 with no byte-order mark";
    return c == DOS_END_OF_FILE && !bytes_left(&reader->rest) ? 0 : c;
}

static bool ends_line(unsigned c)
{
    return !c || c == '\r' || c == '\n';
}

/* The first character of the next_char line that is neither blank nor a comment. */
static unsigned next_command(struct job_reader *reader)
{
    unsigned c = next_char(reader);
    for (bool in_comment = false; c; c = next_char(reader)) {
        in_comment = (in_comment || c == '#') && !ends_line(c);
        if (!in_comment && !ends_line(c) && c != ' ' && c != '\t')
            break;
    }
    return c;
}

enum status stick_decode_job(char *line, size_t capacity, struct bytes file)
{
    struct job_reader reader = reader_over(file);
    size_t length = 0;
    bool quoted = false, escaped = false;
    for (unsigned c = next_command(&reader); c && (quoted || !ends_line(c)) && !reader.flaw;
         c = next_char(&reader)) {
        if (length + 1 == capacity)
            reader.flaw = "has a command that is too long";
        else if (reader.unit == 2 && c > 0x7F)
            reader.flaw = "is UTF-16 and not plain ASCII; save it as UTF-8";
        else
            line[length++] = (char)c;
        quoted ^= c == '"' && !escaped;
        escaped = quoted && c == '\\' && !escaped;
    }
    line[length] = '\0';
    if (!reader.flaw && next_command(&reader) && !reader.flaw)
        reader.flaw = "has more than one command; put # before the others";
    return reader.flaw ? fail(STATUS_BAD_INPUT, STICK_JOB " %s", reader.flaw) : STATUS_OK;
}
