#include "lib/job/snippets.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

long parse_hex_code(const char *text, uint8_t *bytes)
{
    long size = 0;
    for (; *(text += strspn(text, " ")); text += 2) {
        if (!isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1]))
            return -1;
        bytes[size++] = (uint8_t)strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
    }
    return size;
}
