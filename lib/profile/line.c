#include "lib/profile/line.h"

#include <stdlib.h>
#include <string.h>

#define CRC_BYTES 4U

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

bool capture_check_line(struct capture_line *line)
{
    if (line->size <= CRC_BYTES)
        return false;
    size_t size = line->size - CRC_BYTES;
    struct bytes crc = bytes_over(line->bytes + size, CRC_BYTES);
    line->records = bytes_over(line->bytes, size);
    line->run = bytes_fixed(&line->records, capture_run_bytes(line->version));
    line->number = bytes_number(&line->records);
    return bytes_fixed(&crc, CRC_BYTES) == capture_crc(line->bytes, size);
}

static bool unpack(const char *text, struct capture_line *line)
{
    size_t digits = strspn(text, "0123456789");
    line->size = digits && digits <= 4 && text[digits] == ':' ? decode(text + digits + 1, line->bytes) : 0;
    line->version = (unsigned)strtoul(text, NULL, 10);
    line->sound = capture_version_is_known(line->version) && capture_check_line(line);
    return line->size > CRC_BYTES;
}

const char *capture_find_line(const char *text, const char *marker, struct capture_line *line)
{
    while ((text = strstr(text, marker)))
        if (unpack(text += strlen(marker), line))
            return text;
    return NULL;
}
