/* Copying strings: measure, and then copy. */
#include <string.h>

#include "sdk/overrides/override.h"

OVERRIDE char *strcpy(char *to, const char *from)
{
    return memcpy(to, from, strlen(from) + 1);
}

OVERRIDE char *stpcpy(char *to, const char *from)
{
    const size_t length = strlen(from);
    return (char *)memcpy(to, from, length + 1) + length;
}

OVERRIDE char *strncpy(char *to, const char *from, size_t size)
{
    const size_t length = strnlen(from, size);
    memset(to + length, 0, size - length);
    return memcpy(to, from, length);
}

OVERRIDE char *strcat(char *to, const char *from)
{
    memcpy(to + strlen(to), from, strlen(from) + 1);
    return to;
}

OVERRIDE char *strncat(char *to, const char *from, size_t limit)
{
    const size_t length = strnlen(from, limit);
    char *end = memcpy(to + strlen(to), from, length);
    end[length] = '\0';
    return to;
}
