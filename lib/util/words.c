#include "lib/util/words.h"

#include <stdbool.h>
#include <string.h>

#define SPACE           " \t\r\n"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum status words_parse(char *line, char *words[MAX_WORDS + 1])
{
    unsigned count = 0;
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);

    for (line += strspn(line, SPACE); *line; line += strspn(line, SPACE)) {
        if (count == MAX_WORDS)
            return fail(STATUS_BAD_INPUT, "a command can have at most %u words", MAX_WORDS);
        char *out = words[count++] = line;
        bool quoted = false;
        for (; *line && (quoted || !strchr(SPACE, *line)); line++) {
            if (quoted && line[0] == '\\' && (line[1] == '"' || line[1] == '\\'))
                *out++ = *++line;
            else if (*line == '"')
                quoted = !quoted;
            else
                *out++ = *line;
        }
        if (quoted)
            return fail(STATUS_BAD_INPUT, "the command has a quotation mark that is never closed");
        line += *line != '\0';
        *out = '\0';
    }
    words[count] = NULL;
    return STATUS_OK;
}

void words_quote(FILE *out, const char *word)
{
    fputc('"', out);
    for (; *word; word++) {
        if (*word == '"' || *word == '\\')
            fputc('\\', out);
        fputc(*word, out);
    }
    fputs("\" ", out);
}
