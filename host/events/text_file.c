#include "host/events/text_file.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_FILE_MIB  64U
#define MAX_FILE_SIZE ((size_t)MAX_FILE_MIB << 20)
#define UTF8_BOM      "\xEF\xBB\xBF"

/* A pipe has no size to ask for, and the pages of this buffer that stay untouched cost nothing. */
static char *read_bytes(const char *path, size_t *size, struct text *error)
{
    FILE *file = fopen(path, "rb");
    char *bytes = file ? malloc(MAX_FILE_SIZE + 1) : NULL;
    *size = bytes ? fread(bytes, 1, MAX_FILE_SIZE + 1, file) : 0;
    bool failed = !bytes || ferror(file);
    if (failed)
        text_add(error, "cannot read %s: %s", path, strerror(errno));
    else if (*size > MAX_FILE_SIZE)
        text_add(error, "%s is larger than %u MiB", path, MAX_FILE_MIB);
    if (file)
        fclose(file);
    if (failed || *size > MAX_FILE_SIZE) {
        free(bytes);
        return NULL;
    }
    bytes[*size] = '\0';
    return bytes;
}

/* NULL if the bytes are not in that encoding. */
static char *to_utf8(char *bytes, size_t *size, const char *encoding)
{
    size_t room = *size * 2, left = *size;
    char *converted = calloc(room + 1, 1), *in = bytes, *out = converted;
    iconv_t converter = iconv_open("UTF-8", encoding);
    bool opened = converter != (iconv_t)-1;
    if (converted && opened && iconv(converter, &in, &left, &out, &room) != (size_t)-1) {
        *size = (size_t)(out - converted);
    } else {
        free(converted);
        converted = NULL;
    }
    if (opened)
        iconv_close(converter);
    return converted;
}

char *text_file_read(const char *path, struct text *error)
{
    size_t size;
    char *bytes = read_bytes(path, &size, error);
    if (!bytes)
        return NULL;
    /* PowerShell's `>` writes UTF-16, and old editors write Latin-1. */
    bool is_utf16 = strncmp(bytes, "\xFF\xFE", 2) == 0 || strncmp(bytes, "\xFE\xFF", 2) == 0;
    char *text = to_utf8(bytes, &size, is_utf16 ? "UTF-16" : "UTF-8");
    if (!text && !is_utf16)
        text = to_utf8(bytes, &size, "ISO-8859-1");
    free(bytes);
    if (!text || strlen(text) != size) {
        text_add(error, "%s is not text in UTF-8, Latin-1, or UTF-16 with a byte-order mark", path);
        free(text);
        return NULL;
    }
    if (strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) == 0)
        memmove(text, text + strlen(UTF8_BOM), size + 1 - strlen(UTF8_BOM));
    return text;
}

char *text_trim(char *string)
{
    while (isspace((unsigned char)*string))
        string++;
    for (size_t length = strlen(string); length && isspace((unsigned char)string[length - 1]);)
        string[--length] = '\0';
    return string;
}

char *text_file_line(char **rest)
{
    char *line = *rest;
    if (!*line)
        return NULL;
    char *end = line + strcspn(line, "\r\n");
    *rest = end + (*end != '\0') + (strncmp(end, "\r\n", 2) == 0);
    *end = '\0';
    return text_trim(line);
}
