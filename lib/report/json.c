/* RFC 8259, "Strings"; RFC 3629, "Syntax of UTF-8 Byte Sequences". */
#include <string.h>

#include "lib/report/report.h"

/* Of the character at `text`, or 0 if that is not UTF-8. */
static size_t character_size(const unsigned char *text)
{
    const size_t size = *text < 0x80   ? 1
                        : *text < 0xC2 ? 0
                        : *text < 0xE0 ? 2
                        : *text < 0xF0 ? 3
                        : *text < 0xF5 ? 4
                                       : 0;
    /* These second bytes would give an overlong form, a surrogate, or more than U+10FFFF. */
    unsigned least = *text == 0xE0 ? 0xA0 : *text == 0xF0 ? 0x90 : 0x80;
    unsigned most = *text == 0xED ? 0x9F : *text == 0xF4 ? 0x8F : 0xBF;
    for (size_t i = 1; i < size; i++, least = 0x80, most = 0xBF)
        if (text[i] < least || text[i] > most)
            return 0;
    return size;
}

void report_json_string(FILE *out, const char *text)
{
    fputc('"', out);
    for (const unsigned char *rest = (const unsigned char *)text; *rest;) {
        size_t plain = 0;
        while (rest[plain] >= ' ' && !strchr("\"\\<", rest[plain]) && character_size(rest + plain))
            plain += character_size(rest + plain);
        fwrite(rest, 1, plain, out);
        rest += plain;
        if (*rest == '"' || *rest == '\\')
            fprintf(out, "\\%c", *rest++);
        else if (*rest)
            fprintf(out, "\\u%04x", *rest++);
    }
    fputc('"', out);
}
