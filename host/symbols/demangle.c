#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/symbols/symbolizer.h"
#include "host/system/files.h"
#include "host/system/process.h"

#define RUST_HASH_DIGITS 16U

static bool is_mangled(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* Rust's older scheme is C++'s with a hash at the end, which differs from build to build, and with escapes.
 */
static void tidy_rust(char *name)
{
    static const char *const escapes[][2] = {
        {"..", "::"},   {"$LT$", "<"},  {"$GT$", ">"},  {"$RF$", "&"},  {"$BP$", "*"},  {"$LP$", "("},
        {"$RP$", ")"},  {"$C$", ","},   {"$u20$", " "}, {"$u27$", "'"}, {"$u5b$", "["}, {"$u5d$", "]"},
        {"$u7b$", "{"}, {"$u7d$", "}"}, {"$u2b$", "+"}, {"$u3b$", ";"}, {"_$LT$", "<"}};
    char *hash = strrchr(name, ':');
    if (!hash || hash == name || strncmp(hash - 1, "::h", 3) != 0 ||
        strspn(hash + 2, "0123456789abcdef") != RUST_HASH_DIGITS)
        return;
    hash[-1] = '\0';
    char *out = name;
    for (const char *in = name; *in;) {
        size_t i = 0, count = sizeof escapes / sizeof *escapes;
        while (i < count && strncmp(in, escapes[i][0], strlen(escapes[i][0])) != 0)
            i++;
        size_t length = i < count ? strlen(escapes[i][1]) : 1;
        memmove(out, i < count ? escapes[i][1] : in, length);
        out += length;
        in += i < count ? strlen(escapes[i][0]) : 1;
    }
    *out = '\0';
}

static void replace_mangled(struct symbols symbols)
{
    arguments command = {0};
    int names = memory_file(NULL, 0), answers = memory_file(NULL, 0);
    for (size_t i = 0; i < symbols.count; i++)
        if (is_mangled(symbols.items[i].name))
            dprintf(names, "%s\n", symbols.items[i].name);
    arguments_add(&command, "llvm-cxxfilt");
    bool ran = lseek(names, 0, SEEK_CUR) > 0 && lseek(names, 0, SEEK_SET) == 0 &&
               process_run(&command, names, answers, STDERR_FILENO);
    arguments_free(&command);
    close(names);

    FILE *stream = fdopen(answers, "r");
    char *line = NULL;
    size_t capacity = 0;
    rewind(stream);
    for (struct symbol *symbol = symbols.items; ran && symbol < symbols.items + symbols.count; symbol++) {
        if (!is_mangled(symbol->name) || getline(&line, &capacity, stream) <= 0)
            continue;
        line[strcspn(line, "\n")] = '\0';
        make_printable(line);
        free((char *)symbol->name);
        symbol->name = format_string("%s", line);
    }
    free(line);
    fclose(stream);
}

void symbolize_demangle(struct profile *profile)
{
    replace_mangled(profile_symbols(profile));
    for (size_t i = 0; i < profile->symbols.count; i++)
        tidy_rust((char *)profile->symbols.items[i].name);
}
