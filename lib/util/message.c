#include "lib/util/message.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static char latest_error[200];

const char *last_error(void)
{
    return latest_error;
}

void make_printable(char *text)
{
    for (unsigned char *c = (unsigned char *)text; *c; c++) {
        bool is_c1 = c[0] == 0xC2 && c[1] >= 0x80 && c[1] < 0xA0;
        if (is_c1)
            *c++ = '?';
        if (is_c1 || *c < ' ' || *c == 0x7F)
            *c = '?';
    }
}

__attribute__((format(printf, 2, 0))) static void print_message(const char *kind, const char *format,
                                                                va_list arguments)
{
    char text[1024];
    vsnprintf(text, sizeof text, format, arguments);
    fflush(stdout);
    for (char *rest = text, *line; (line = strsep(&rest, "\n")); kind = "") {
        make_printable(line);
        if (*kind)
            snprintf(latest_error, sizeof latest_error, "%.*s", (int)sizeof latest_error - 1, line);
        if (*line)
            fprintf(stderr, MESSAGE_PREFIX "%s%s\n", kind, line);
    }
}

void remark(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message("", format, arguments);
    va_end(arguments);
}

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message(ERROR_PREFIX, format, arguments);
    va_end(arguments);
}
