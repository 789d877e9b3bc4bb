#include "host/commands/file_kinds.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/events/text_file.h"
#include "host/system/files.h"
#include "lib/base/assert.h"
#include "lib/base/bits.h"
#include "lib/util/alloc.h"
#include "lib/wire/format.h"

#define HEAD_BYTES 65536U /* enough to tell by, even after a boot's messages */

/* Put before a pattern for the first line that is neither blank nor a comment. */
#define FIRST_ENTRY "^([[:space:]]|#[^\r\n]*[\r\n])*"
#define ASCII       "[[:print:][:space:]]"
#define ASSEMBLY_WORD                                                                                        \
    "\\b(nop|mov[a-z]*|add|sub|and|xor|lea|cmp|test|inc|dec|i?mul|i?div|push|pop|jmp|call|ret|[lms]fence|"   \
    "pause|"                                                                                                 \
    "cpuid|rdtscp?|ud2|byte|[re]([abcd]x|[sd]i|[sb]p)|r(8|9|1[0-5])|[xyz]mm[0-9]+)\\b"

/* In the order in which they are tried. */
enum file_kind {
    KIND_OBJECT,
    KIND_CAPTURE,
    KIND_EVENT_CONFIG,
    KIND_MSR_CONFIG,
    KIND_TABLE,
    KIND_CPUID,
    KIND_C,
    KIND_BINARY,
    KIND_HEX,
    KIND_ASSEMBLY,
    KIND_TABLES_FOLDER,
    KIND_UNKNOWN,
};

static const struct {
    const char *pattern; /* of its text */
    const char *advice;
} kinds[] = {
    [KIND_OBJECT] = {NULL, "is an ELF or PE file: `stat` runs an object and --symbols takes an image; for "
                           "-code, extract the code with `objcopy -O binary -j .text`"},
    [KIND_CAPTURE] = {CAPTURE_MARKER "[0-9][[:graph:] ]{16}",
                      "is a capture: give it to `bareperf report -i`"},
    [KIND_EVENT_CONFIG] = {FIRST_ENTRY "[[:xdigit:]]{1,3}\\.[[:xdigit:]]{1,2}([.[:space:]]|$)",
                           "is one of nanoBench's event files: give it to `bareperf bench -config`"},
    [KIND_MSR_CONFIG] = {FIRST_ENTRY "msr_[[:xdigit:]]",
                         "is one of nanoBench's MSR files: give it to `bareperf bench -msr_config`"},
    [KIND_TABLE] = {"\"(EventName|MetricName)\"|Family-model\"?,",
                    "is part of perf's or Intel's event tables: give --events the folder that has "
                    "mapfile.csv, and name the events with -e"},
    [KIND_CPUID] = {"0x[[:xdigit:]]+:[[:blank:]]+eax=0x",
                    "is a CPUID dump: give it to `bareperf info --cpuid`"},
    [KIND_C] = {"#include[[:blank:]]*<|\\bint main\\(",
                "is a program's source: give it to `bareperf stat` or `record`"},
    [KIND_BINARY] = {"[\x01-\x08\x0E-\x19\x1C-\x1F]",
                     "is not text: if it is machine code, give it to `bareperf bench -code`"},
    [KIND_HEX] = {"^([[:xdigit:]]{2})+([[:space:]]+([[:xdigit:]]{2})*)+$",
                  "is machine code in hexadecimal: give its text to `bareperf bench --hex`, as in --hex "
                  "\"$(cat FILE)\""},
    [KIND_ASSEMBLY] = {"^" ASCII "*" ASSEMBLY_WORD ASCII "*$",
                       "is assembly: give its text to `bareperf bench -asm`, as in -asm \"$(cat FILE)\""},
    [KIND_TABLES_FOLDER] = {NULL,
                            "is a folder of event tables: give it to --events, and name the events with -e"},
    [KIND_UNKNOWN] = {NULL, "is a file: machine code goes to -code, and assembly to -asm \"$(cat FILE)\""},
};

static bool matches(const char *pattern, const char *text)
{
    regex_t regex;
    const int fault = regcomp(&regex, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB);
    ASSERT(!fault);
    const bool found = regexec(&regex, text, 0, NULL, 0) == 0;
    regfree(&regex);
    return found;
}

/* A pipe is not looked at, as it reads only once. */
static bool is_regular(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode) && access(path, R_OK) == 0;
}

static bool is_object(const char *path)
{
    const struct mapping file = map_path(path);
    const size_t head = min_u64(file.size, HEAD_BYTES);
    if (!file.bytes)
        return false;
    const bool found =
        head >= 4 && (memcmp(file.bytes, "\177ELF", 4) == 0 ||
                      (memcmp(file.bytes, "MZ", 2) == 0 && memmem(file.bytes, head, "PE\0\0", 4)));
    munmap((void *)file.bytes, file.size);
    return found;
}

static enum file_kind kind_of_file(const char *path)
{
    if (is_object(path))
        return KIND_OBJECT;
    char *text = text_file_read(path, NULL);
    if (!text)
        return KIND_BINARY;
    text[strnlen(text, HEAD_BYTES)] = '\0';
    enum file_kind kind = 0;
    while (kind < KIND_UNKNOWN && !(kinds[kind].pattern && matches(kinds[kind].pattern, text)))
        kind++;
    free(text);
    return kind;
}

static bool has_tables(const char *path)
{
    char *mapfile = format_string("%s/mapfile.csv", path);
    const bool found = access(mapfile, F_OK) == 0;
    free(mapfile);
    return found;
}

/* `passed` has a bit for each kind that is left to the flag. */
static bool suits(const char *flag, const char *path, uint64_t passed)
{
    if (!path || !(is_regular(path) || has_tables(path)))
        return true;
    const enum file_kind kind = is_regular(path) ? kind_of_file(path) : KIND_TABLES_FOLDER;
    if (passed & BIT64(kind))
        return true;
    complain("%s does not take %s, which %s", flag, path, kinds[kind].advice);
    return false;
}

static bool snippet_suits(const char *assembly, const char *code)
{
    /* A file may happen to be named after an instruction. */
    const bool is_instruction =
        assembly && !strpbrk(assembly, "./") && matches("^" ASSEMBLY_WORD "$", assembly);
    if (code && access(code, F_OK) != 0 && !strpbrk(code, "./") &&
        matches("^" ASSEMBLY_WORD "( |;|$)", code)) {
        complain("-code takes a file, and there is no '%s'; assembly goes to -asm", code);
        return false;
    }
    return (is_instruction || suits("-asm", assembly, 0)) &&
           suits("-code", code, BIT64(KIND_BINARY) | BIT64(KIND_UNKNOWN));
}

enum status file_kinds_check(const struct settings *settings)
{
    const struct bench_settings *bench = &settings->bench;
    const uint64_t unknown = BIT64(KIND_UNKNOWN);
    /* A result may well have been saved under its event's name. */
    const uint64_t results = unknown | BIT64(KIND_CAPTURE) | BIT64(KIND_BINARY) | BIT64(KIND_HEX) |
                             BIT64(KIND_ASSEMBLY) | BIT64(KIND_OBJECT);

    /* A capture may be large, and follow any text, so only its first bytes are looked at. */
    const char *capture = settings->report.input;
    if (capture && is_regular(capture) && is_object(capture))
        return fail(STATUS_BAD_INPUT, "-i takes a capture, and %s is an ELF or PE file: give it to --symbols",
                    capture);

    bool good = suits("-config", bench->event_file, unknown | BIT64(KIND_EVENT_CONFIG)) &&
                suits("-msr_config", bench->msr_file, unknown | BIT64(KIND_MSR_CONFIG)) &&
                suits("--cpuid", settings->cpuid_file, unknown | BIT64(KIND_CPUID)) &&
                suits("--events", settings->events_directory, unknown | BIT64(KIND_TABLES_FOLDER)) &&
                suits("--model", settings->guest.model, ~BIT64(KIND_CPUID));
    for (enum snippet_part part = 0; good && part < PART_COUNT; part++)
        good = snippet_suits(bench->assembly[part], bench->code[part]);
    for (unsigned i = 0; good && i < settings->events.count; i++)
        good = suits("-e", settings->events.items[i], results);
    for (char **operand = settings->operands; good && settings->command == COMMAND_ENCODE && *operand;
         operand++)
        good = suits("encode", *operand, results);
    return good ? STATUS_OK : STATUS_BAD_INPUT;
}
