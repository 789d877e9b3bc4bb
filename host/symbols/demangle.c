/*
 * Each demangler runs once for all the names, and only if some name needs it. It is given single words, since
 * a name may be "a = b" (folded functions) or "a (inlined)".
 */
#include <stdlib.h>
#include <string.h>

#include "host/symbols/symbolizer.h"
#include "host/symbols/tool.h"

enum mangling {
    MANGLING_NONE,
    MANGLING_GNU, /* Itanium C++, legacy Rust and Rust v0 */
    MANGLING_MICROSOFT,
};

static enum mangling mangling_of(const char *word)
{
    if (word[0] == '_' && (word[1] == 'Z' || word[1] == 'R'))
        return MANGLING_GNU;
    return word[0] == '?' ? MANGLING_MICROSOFT : MANGLING_NONE;
}

static arguments command_for(enum mangling mangling)
{
    arguments command = {0};
    if (mangling == MANGLING_GNU) {
        /* llvm-cxxfilt would leave legacy Rust's escapes in. */
        arguments_add(&command, "%sc++filt", cross_prefix());
        arguments_add(&command, "--no-verbose"); /* drops Rust's hashes, which differ from build to build */
        arguments_add(&command,
                      "--no-recurse-limit"); /* or it gives up on any name of over 1,024 characters */
    } else {
        arguments_add(&command, "llvm-undname");
        arguments_add(&command, "--no-access-specifier");
        arguments_add(&command, "--no-calling-convention");
        arguments_add(&command, "--no-member-type");
        arguments_add(&command, "--no-return-type");
    }
    return command;
}

static int word_length(const char *word)
{
    return (int)strcspn(word, " ");
}

/* The first word, from `text` on, that has this mangling. NULL if there is none. */
static const char *find_word(const char *text, enum mangling mangling)
{
    while (*(text += strspn(text, " ")) && mangling_of(text) != mangling)
        text += word_length(text);
    return *text ? text : NULL;
}

/* One word a line, from malloc. */
static char *list_words(struct symbols symbols, enum mangling mangling)
{
    char *list;
    size_t size;
    FILE *out = open_memstream(&list, &size);
    for (size_t i = 0; i < symbols.count; i++)
        for (const char *word = symbols.items[i].name; (word = find_word(word, mangling));
             word += word_length(word))
            fprintf(out, "%.*s\n", word_length(word), word);
    fclose(out);
    return list;
}

/* From malloc. NULL at an empty line, and at the end. */
static char *read_line(FILE *in)
{
    char *line = NULL;
    ssize_t length = getline(&line, &(size_t){0}, in);
    if (length < 2 || line[length - 1] != '\n') {
        free(line);
        return NULL;
    }
    line[length - 1] = '\0';
    return line;
}

/*
 * c++filt prints one line for each word. llvm-undname prints the word itself, then the result if it has one,
 * and then an empty line. So for both, the last line is the one to use.
 */
static char *read_result(FILE *results, enum mangling mangling)
{
    char *result = read_line(results);
    for (char *next; mangling == MANGLING_MICROSOFT && (next = read_line(results)); result = next)
        free(result);
    return result;
}

static void replace_words(struct symbol *symbol, enum mangling mangling, FILE *results)
{
    const char *word;
    char *result;
    for (size_t done = 0;
         (word = find_word(symbol->name + done, mangling)) && (result = read_result(results, mangling));
         free(result)) {
        int start = (int)(word - symbol->name);
        char *name = format_string("%.*s%s%s", start, symbol->name, result, word + word_length(word));
        make_printable(name);
        free((char *)symbol->name);
        symbol->name = name;
        done = (size_t)start + strlen(result);
    }
}

static void demangle(struct symbols symbols, enum mangling mangling)
{
    char *words = list_words(symbols, mangling);
    if (*words) {
        FILE *results;
        arguments command = command_for(mangling);
        tool_run(&command, words, true, &results); /* llvm-undname fails if any one word is invalid */
        for (size_t i = 0; i < symbols.count; i++)
            replace_words(&symbols.items[i], mangling, results);
        fclose(results);
    }
    free(words);
}

void symbolize_demangle(struct symbols symbols)
{
    demangle(symbols, MANGLING_GNU);
    demangle(symbols, MANGLING_MICROSOFT);
}
