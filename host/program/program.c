#include "host/program/program.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/linux/results.h"
#include "host/system/process.h"
#include "lib/object/elf.h"
#include "lib/util/words.h"

#define COMPILER_GRACE_MS 1000 /* to remove its temporary files */

static bool is_source(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && dot[1] && strchr("cSsoa", dot[1]) && !dot[2];
}

/*
 * Did sdk/cc link it? Such a program needs no dynamic linker, and unlike any executable for an operating
 * system, its entry address is that of data (lib/job/module.h).
 */
static bool is_linked_program(struct mapping file)
{
    struct elf elf;
    if (!file.bytes || !elf_open(&elf, file.bytes, file.size) || elf.ehdr->e_type != ET_DYN ||
        elf.ehdr->e_machine != EM_X86_64 || !elf.ehdr->e_entry || elf_find_phdr(&elf, PT_INTERP))
        return false;
    for (const Elf64_Phdr *segment = elf.phdrs; segment < elf.phdrs + elf.ehdr->e_phnum; segment++)
        if (segment->p_type == PT_LOAD && elf.ehdr->e_entry - segment->p_vaddr < segment->p_filesz)
            return segment->p_flags == (PF_R | PF_W);
    return false;
}

/* A copy of it, or -1 if `path` is anything else. Only a regular file is opened, as a pipe can be read once.
 */
static int copy_linked_program(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    const struct mapping file = map_path(path);
    return is_linked_program(file) ? memory_file(file.bytes, file.size) : -1;
}

/* Says what else it is. */
static enum status check_executable(const char *path)
{
    struct stat status;
    struct elf elf;
    const bool exists = stat(path, &status) == 0;
    const struct mapping file = exists && S_ISREG(status.st_mode) ? map_path(path) : (struct mapping){0};
    if (file.size >= 2 && memcmp(file.bytes, "#!", 2) == 0)
        return fail(STATUS_BAD_INPUT,
                    "%s is a script: give the executable of its interpreter, and the script as an argument",
                    path);
    if (file.size < SELFMAG || memcmp(file.bytes, ELFMAG, SELFMAG) != 0)
        return fail(STATUS_BAD_INPUT,
                    "%s is neither a source (.c, .S, .s, .o or .a), a Linux executable%s, nor the built-in "
                    "workload 'demo'",
                    path,
                    exists              ? " that can be read"
                    : strchr(path, '/') ? ""
                                        : " on PATH");
    if (!elf_open(&elf, file.bytes, file.size) || elf.ehdr->e_machine != EM_X86_64 ||
        (elf.ehdr->e_type != ET_EXEC && elf.ehdr->e_type != ET_DYN) || !elf.ehdr->e_entry)
        return fail(STATUS_BAD_INPUT, "%s is an ELF file, but not a whole executable for x86-64", path);
    return STATUS_OK;
}

static enum status find_executable(struct built_program *program, const struct settings *settings)
{
    char *path = path_of_program(settings->operands[0]);
    enum status status = check_executable(path);
    if (status == STATUS_OK)
        status = settings_check_program(settings, true);
    /* It is made first, so that an argument can name a place in it. */
    if (status == STATUS_OK && settings->process.out && !settings->image)
        status = results_check_folder(settings->process.out);
    if (status == STATUS_OK)
        status = gather_job(&program->gathering, settings, path, &program->tree);
    free(path);
    const size_t count = program->gathering.files.count;
    program->name = format_string("%s", settings->operands[0]);
    program->arguments = settings->operands + 1;
    program->inputs = allocate(count + 1, sizeof *program->inputs);
    for (size_t i = 0; i < count; i++)
        program->inputs[i] = program->gathering.files.items[i];
    return status;
}

enum status program_find(struct built_program *program, const struct settings *settings)
{
    char **operands = settings->operands;
    const bool is_demo = strcmp(operands[0], "demo") == 0;
    const int linked = is_demo ? -1 : copy_linked_program(operands[0]);
    size_t sources = 0;
    while (linked < 0 && operands[sources] && is_source(operands[sources]))
        sources++;

    *program = (struct built_program){.file = linked, .tree = -1};
    if (linked < 0 && !sources && !is_demo)
        return find_executable(program, settings);
    if (settings_check_program(settings, false) != STATUS_OK)
        return STATUS_BAD_INPUT;
    program->inputs = allocate(sources + 2, sizeof *program->inputs);
    program->arguments = operands + (sources ? sources : 1);
    if (*program->arguments && strcmp(*program->arguments, "--") == 0)
        program->arguments++;
    const char *base = basename(operands[0]);
    program->name = format_string("%.*s", (int)strlen(base) - (sources ? 2 : 0), base);

    if (linked >= 0) {
        program->inputs[0] = operands[0];
        return settings->cflags
                   ? fail(STATUS_BAD_INPUT, "%s is already linked, so --cflags cannot change it", operands[0])
                   : STATUS_OK;
    }
    for (size_t i = 0; i < sources; i++) {
        if (access(operands[i], R_OK) != 0)
            return fail(STATUS_BAD_INPUT, "cannot read %s: %s", operands[i], strerror(errno));
        program->inputs[i] = operands[i];
    }
    return STATUS_OK;
}

static enum status add_flags(arguments *command, const char *flags)
{
    char *words[MAX_WORDS + 1];
    char *copy = format_string("%s", flags);
    const enum status status = words_parse(copy, words);
    for (char **word = words; status == STATUS_OK && *word; word++)
        arguments_add(command, "%s", *word);
    free(copy);
    return status;
}

static void explain(struct mapping diagnostics)
{
    static const char *const signs[] = {"undefined reference", "No such file or directory"};
    for (size_t i = 0; diagnostics.bytes && i < sizeof signs / sizeof *signs; i++) {
        if (memmem(diagnostics.bytes, diagnostics.size, signs[i], strlen(signs[i]))) {
            remark("a program has newlib's C library and libm: no threads, processes, files, sockets or "
                   "system libraries\nfor those, build it for Linux, and give the executable");
            return;
        }
    }
}

enum status program_begin_build(struct built_program *program, const struct settings *settings)
{
    if (!program->inputs[0] || program->file >= 0 || program->tree >= 0)
        return STATUS_OK;
    arguments command = {0};
    const int nothing = memory_file(NULL, 0);
    program->diagnostics = memory_file(NULL, 0);
    program->file = memory_file(NULL, 0);

    *vector_add(&command) = path_beside_command("sdk/cc");
    if (isatty(STDERR_FILENO) && !getenv("NO_COLOR"))
        arguments_add(&command, "-fdiagnostics-color=always");
    for (const char **source = program->inputs; *source; source++)
        arguments_add(&command, "%s%s", strchr("-@", **source) ? "./" : "", *source);
    if (settings->function)
        arguments_add(&command, "-u%s", settings->function); /* or the linker drops it, as nothing calls it */
    enum status status = add_flags(&command, settings->cflags ? settings->cflags : "");
    arguments_add(&command, "-o/proc/self/fd/%d", program->file);
    const pid_t compiler = status == STATUS_OK
                               ? process_start(&command, nothing, program->diagnostics, program->diagnostics)
                               : 0;
    arguments_free(&command);
    close(nothing);
    if (compiler < 0)
        return STATUS_FAILED;
    program->compiler = compiler;
    return status;
}

enum status program_finish_build(struct built_program *program)
{
    if (!program->compiler)
        return program->status;
    const bool built = process_wait(program->compiler);
    const struct mapping diagnostics = map_file(program->diagnostics);
    program->compiler = 0;
    write_all(STDERR_FILENO, diagnostics.bytes, diagnostics.size);
    if (!built && signals_caught()) {
        program->status = STATUS_FAILED;
    } else if (!built) {
        program->status = fail(STATUS_BAD_INPUT, "%s did not build", program->name);
        explain(diagnostics);
    }
    return program->status;
}

void program_free(struct built_program *program)
{
    if (program->compiler)
        process_end(program->compiler, COMPILER_GRACE_MS);
    free(program->name);
    free(program->inputs);
    gather_free(&program->gathering);
}
