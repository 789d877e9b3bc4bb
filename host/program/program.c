#include "host/program/program.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/system/process.h"
#include "lib/object/elf.h"
#include "lib/util/words.h"

static bool is_source(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && dot[1] && strchr("cSsoa", dot[1]) && !dot[2];
}

enum status program_find(struct built_program *program, const struct settings *settings)
{
    char **operands = settings->operands;
    size_t sources = 0;
    while (operands[sources] && is_source(operands[sources]))
        sources++;

    *program = (struct built_program){.file = -1, .inputs = allocate(sources + 1, sizeof *program->inputs)};
    program->arguments = operands + (sources ? sources : 1);
    if (*program->arguments && strcmp(*program->arguments, "--") == 0)
        program->arguments++;
    const char *base =
        basename(operands[0]); /* NOLINT(clang-analyzer-core.NonNullParamChecker): the settings have one */
    program->name = format_string("%.*s", (int)strlen(base) - (sources ? 2 : 0), base);

    if (!sources && strcmp(operands[0], "demo") != 0)
        return fail(STATUS_BAD_INPUT,
                    "%s is neither a source (.c, .S, .s, .o or .a) nor the built-in workload 'demo'%s",
                    operands[0],
                    access(operands[0], X_OK) == 0
                        ? "\nthere is no operating system to run an executable: give its sources"
                        : "");
    for (size_t i = 0; i < sources; i++) {
        if (access(operands[i], R_OK) != 0)
            return fail(STATUS_BAD_INPUT, "cannot read %s: %s", operands[i], strerror(errno));
        program->inputs[i] = operands[i];
    }
    return STATUS_OK;
}

static bool add_flags(arguments *command, const char *flags)
{
    char *words[MAX_WORDS + 1];
    char *copy = format_string("%s", flags);
    int count = words_split(copy, words);
    for (int i = 0; i < count; i++)
        arguments_add(command, "%s", words[i]);
    free(copy);
    return count >= 0;
}

static void explain(struct mapping diagnostics)
{
    static const char *const signs[] = {"undefined reference", "No such file or directory"};
    for (size_t i = 0; diagnostics.bytes && i < sizeof signs / sizeof *signs; i++) {
        if (memmem(diagnostics.bytes, diagnostics.size, signs[i], strlen(signs[i]))) {
            remark("a program has newlib's C library and libm: no threads, processes, files, sockets or "
                   "system libraries");
            return;
        }
    }
}

enum status program_build(struct built_program *program, const struct settings *settings)
{
    if (!program->inputs[0])
        return STATUS_OK;
    arguments command = {0};
    int nothing = memory_file(NULL, 0), log = memory_file(NULL, 0);
    program->file = memory_file(NULL, 0);

    *vector_add(&command) = path_beside_command("sdk/cc");
    if (isatty(STDERR_FILENO) && !getenv("NO_COLOR"))
        arguments_add(&command, "-fdiagnostics-color=always");
    for (const char **source = program->inputs; *source; source++)
        arguments_add(&command, "%s%s", strchr("-@", **source) ? "./" : "", *source);
    if (settings->function)
        arguments_add(&command, "-u%s", settings->function); /* or the linker drops it, as nothing calls it */
    bool built = add_flags(&command, settings->cflags ? settings->cflags : "");
    arguments_add(&command, "-o/proc/self/fd/%d", program->file);
    built = built && process_run(&command, nothing, log, log);

    struct mapping diagnostics = map_file(log);
    write_all(STDERR_FILENO, diagnostics.bytes, diagnostics.size);
    arguments_free(&command);
    close(nothing);
    close(log);
    if (built || signals_caught())
        return built ? STATUS_OK : STATUS_FAILED;
    complain("%s did not build", program->name);
    explain(diagnostics);
    return STATUS_BAD_INPUT;
}

char *program_kept_path(const char *build_id)
{
    if (!*build_id || build_id[strspn(build_id, "0123456789abcdef")])
        return NULL;
    char *name = format_string("programs/%s", build_id);
    char *path = path_in_cache(name);
    free(name);
    return path;
}

void program_keep(const struct built_program *program)
{
    struct elf elf;
    char build_id[BUILD_ID_TEXT_SIZE];
    struct mapping file = program->file < 0 ? (struct mapping){0} : map_file(program->file);
    if (!file.bytes || !elf_open(&elf, file.bytes, file.size))
        return;
    elf_build_id(&elf, build_id);
    char *path = program_kept_path(build_id);
    if (path && save_file(path, file, false) != STATUS_OK)
        remark("the capture is whole, but a report by line will need --symbols");
    free(path);
}

void program_free(struct built_program *program)
{
    free(program->name);
    free(program->inputs);
}
