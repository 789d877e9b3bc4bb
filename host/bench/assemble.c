#include "host/bench/assemble.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/system/files.h"
#include "host/system/process.h"
#include "lib/base/text.h"
#include "lib/job/snippets.h"
#include "lib/object/elf.h"

/* Prints the assembler's messages without their file and line, which mean nothing for a snippet. */
static void print_diagnostics(int log)
{
    char text[1024], *rest = text;
    const char *previous = "";
    ssize_t size = pread(log, text, sizeof text - 1, 0);
    text[size > 0 ? size : 0] = '\0';
    for (char *line; (line = strsep(&rest, "\n")) && rest;) {
        const char *message = strstr(line, ": ");
        if (message && !strstr(line, "Assembler messages") && strcmp(message, previous) != 0)
            remark("  %s", message + 2);
        previous = message ? message : previous;
    }
}

/* The code is copied and not linked, so a name left for the linker would silently be address 0. */
static bool write_code(FILE *out, struct mapping object, struct text *error)
{
    struct elf elf;
    const Elf64_Shdr *code = NULL;
    if (!object.bytes || !elf_open(&elf, object.bytes, object.size))
        return text_fail(error, "the assembler wrote no object file");
    for (const Elf64_Shdr *section = elf.shdrs; section < elf.shdrs + elf.ehdr->e_shnum; section++) {
        if (section->sh_type == SHT_RELA)
            return text_fail(
                error, "it uses a name that is not a register or a label of its own, or a label's absolute "
                       "address");
        if (!code && section->sh_type == SHT_PROGBITS && section->sh_flags & SHF_EXECINSTR)
            code = section;
    }
    const void *bytes = code ? elf_range(&elf, code->sh_offset, code->sh_size, 1) : NULL;
    if (!bytes || code->sh_size > MAX_SNIPPET_BYTES)
        return text_fail(error, "its code is over 16 MiB");
    fwrite(&code->sh_size, sizeof code->sh_size, 1, out);
    fwrite(bytes, 1, code->sh_size, out);
    return true;
}

enum status assemble_snippet(FILE *out, const char *text, const char *as_typed)
{
    arguments command = {0};
    char *source = format_string(".intel_syntax noprefix\n%s\n", text);
    int input = memory_file(source, strlen(source)), object = memory_file(NULL, 0),
        log = memory_file(NULL, 0);
    arguments_add(&command, "%sas", cross_prefix());
    arguments_add(&command, "-o/proc/self/fd/%d", object);

    bool ran = process_run(&command, input, log, log);
    struct mapping file = map_file(object);
    char message[128];
    struct text error = text_over(message, sizeof message);
    bool written = ran ? write_code(out, file, &error) : text_fail(&error, "the assembler says");
    if (!written && !signals_caught())
        complain("cannot assemble '%s': %s", as_typed, message);
    print_diagnostics(log);

    if (file.bytes)
        munmap((void *)file.bytes, file.size);
    arguments_free(&command);
    free(source);
    close(input);
    close(object);
    close(log);
    return written ? STATUS_OK : STATUS_BAD_INPUT;
}
