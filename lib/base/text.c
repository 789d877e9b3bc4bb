#include "lib/base/text.h"

#include <stdint.h>

struct text text_over(char *chars, size_t capacity)
{
    chars[0] = '\0';
    return (struct text){.chars = chars, .capacity = capacity};
}

size_t text_length(const char *string)
{
    size_t length = 0;
    while (string[length])
        length++;
    return length;
}

static void add_char(struct text *text, char c)
{
    if (text->length + 1 >= text->capacity)
        return;
    text->chars[text->length++] = c;
    text->chars[text->length] = '\0';
}

static void add_string(struct text *text, const char *string, size_t limit)
{
    for (size_t i = 0; i < limit && string[i]; i++)
        add_char(text, string[i]);
}

static void add_number(struct text *text, uint64_t value, unsigned base)
{
    uint64_t place = 1;
    while (value / place >= base)
        place *= base;
    for (; place; place /= base)
        add_char(text, "0123456789abcdef"[value / place % base]);
}

void text_add_list(struct text *text, const char *format, va_list arguments)
{
    for (; *format; format++) {
        if (*format != '%') {
            add_char(text, *format);
            continue;
        }
        size_t limit = SIZE_MAX;
        if (*++format == '.') {
            limit = (size_t)va_arg(arguments, int);
            format += 2;
        }
        bool is_long = *format == 'l';
        format += is_long;
        if (*format == 's')
            add_string(text, va_arg(arguments, const char *), limit);
        else if (*format == 'c')
            add_char(text, (char)va_arg(arguments, int));
        else if (*format == '%')
            add_char(text, '%');
        else
            add_number(text, is_long ? va_arg(arguments, unsigned long) : va_arg(arguments, unsigned),
                       *format == 'x' ? 16 : 10);
    }
}

void text_add(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (text)
        text_add_list(text, format, arguments);
    va_end(arguments);
}
