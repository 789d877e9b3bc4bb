#include "host/bench/assemble.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/system/files.h"
#include "host/system/process.h"
#include "lib/job/snippets.h"
#include "lib/object/elf.h"

/* Its lines begin with a file and a line number, which say nothing of a snippet. */
static void relay_diagnostics(int log)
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
static const char *write_code(FILE *out, struct mapping object)
{
    struct elf elf;
    const Elf64_Shdr *code = NULL;
    if (!object.bytes || !elf_open(&elf, object.bytes, object.size))
        return "the assembler wrote no object file";
    for (const Elf64_Shdr *section = elf.shdrs; section < elf.shdrs + elf.ehdr->e_shnum; section++) {
        if (section->sh_type == SHT_RELA)
            return "it uses a name that is not a register or a label of its own, or a label's absolute "
                   "address";
        if (!code && section->sh_type == SHT_PROGBITS && section->sh_flags & SHF_EXECINSTR)
            code = section;
    }
    const void *bytes = code ? elf_range(&elf, code->sh_offset, code->sh_size, 1) : NULL;
    if (!bytes || code->sh_size > MAX_SNIPPET_BYTES)
        return "its code is over 16 MiB";
    fwrite(&code->sh_size, sizeof code->sh_size, 1, out);
    fwrite(bytes, 1, code->sh_size, out);
    return NULL;
}

bool assemble(FILE *out, const char *text, const char *as_typed)
{
    arguments command = {0};
    char *source = format_string(".intel_syntax noprefix\n%s\n", text);
    int input = memory_file(source, strlen(source)), object = memory_file(NULL, 0),
        log = memory_file(NULL, 0);
    arguments_add(&command, "%sas", cross_prefix());
    arguments_add(&command, "-o/proc/self/fd/%d", object);

    bool ran = process_run(&command, input, log, log);
    struct mapping file = map_file(object);
    const char *flaw = ran ? write_code(out, file) : "the assembler says";
    if (flaw && !signals_caught())
        complain("cannot assemble '%s': %s", as_typed, flaw);
    relay_diagnostics(log);

    if (file.bytes)
        munmap((void *)file.bytes, file.size);
    arguments_free(&command);
    free(source);
    close(input);
    close(object);
    close(log);
    return !flaw;
}
