#include "host/events/cpuid_dump.h"

#include <stdlib.h>
#include <string.h>

#include "arch/x86/core/cpuid_bits.h"
#include "host/events/leaves.h"
#include "host/events/text_file.h"
#include "lib/base/slice.h"

struct dump_reader {
    const char *path;
    struct text *error;
    struct leaves leaves; /* of the CPU being read */
    struct pmu *pmus;
    unsigned count;
};

static struct slice next_word(const char **rest)
{
    static const char separators[] = " \t:=";
    const char *start = *rest + strspn(*rest, separators);
    size_t length = strcspn(start, separators);
    *rest = start + length;
    return (struct slice){start, length};
}

static bool next_number(const char **rest, uint32_t *number)
{
    struct slice word = next_word(rest);
    uint64_t value;
    if (!slice_starts_with(word, "0x") || !slice_number(word, &value) || value > UINT32_MAX)
        return false;
    *number = (uint32_t)value;
    return true;
}

static bool next_register(const char **rest, const char *name, uint32_t *value)
{
    return slice_is(next_word(rest), name) && next_number(rest, value);
}

/*
 * "0x0000000a 0x00: eax=0x07300404 ebx=0x00000000 ecx=0x00000000 edx=0x00000603". Old versions of `cpuid`
 * print no subleaf.
 */
static bool parse_leaf(const char *line, struct leaf_entry *entry)
{
    *entry = (struct leaf_entry){0};
    struct cpuid_leaf *value = &entry->value;
    return next_number(&line, &entry->leaf) && (*line == ':' || next_number(&line, &entry->subleaf)) &&
           next_register(&line, "eax", &value->eax) && next_register(&line, "ebx", &value->ebx) &&
           next_register(&line, "ecx", &value->ecx) && next_register(&line, "edx", &value->edx) && !*line;
}

static bool require_leaf(struct dump_reader *dump, uint32_t leaf)
{
    uint32_t range = leaf & LEAF_EXTENDED;
    const struct cpuid_leaf *maximum = leaves_find(&dump->leaves, range, 0);
    if (maximum && (leaf > maximum->eax || leaves_find(&dump->leaves, leaf, 0)))
        return true;
    return text_fail(dump->error, "%s lacks leaf 0x%x of a CPU; was it cut short?", dump->path,
                     maximum ? leaf : range);
}

/* A dump that stops early would otherwise pass for a processor with a lesser PMU, or none. */
static bool is_complete(struct dump_reader *dump, const struct cpu_id *cpu)
{
    if (!require_leaf(dump, LEAF_SIGNATURE))
        return false;
    if (cpu_is_amd_like(cpu))
        return require_leaf(dump, LEAF_AMD_FEATURES) && require_leaf(dump, LEAF_AMD_PERFMON);
    return require_leaf(dump, LEAF_PERFMON) &&
           (!cpu->hybrid || (require_leaf(dump, LEAF_CORE_TYPE) && require_leaf(dump, LEAF_PERFMON_EXT)));
}

static bool finish_cpu(struct dump_reader *dump)
{
    if (!dump->leaves.count)
        return true;
    struct pmu pmu;
    leaves_identify(&dump->leaves, &pmu);
    if (!is_complete(dump, &pmu.cpu))
        return false;
    dump->leaves.count = 0;

    for (const struct pmu *known = dump->pmus; known < dump->pmus + dump->count; known++)
        if (known->cpu.core_type == pmu.cpu.core_type && known->cpu.native_model == pmu.cpu.native_model)
            return true;
    if (dump->count == MAX_CORE_TYPES)
        return text_fail(dump->error, "%s has more than %u kinds of core", dump->path, MAX_CORE_TYPES);
    dump->pmus[dump->count++] = pmu;
    return true;
}

static bool read_line(struct dump_reader *dump, const char *line, unsigned number)
{
    if (slice_starts_with(slice_of(line), "CPU"))
        return finish_cpu(dump);
    /* Such as the prompt and the command, pasted along with its output. */
    if (!slice_starts_with(slice_of(line), "0x"))
        return true;

    struct leaf_entry entry;
    if (!parse_leaf(line, &entry))
        return text_fail(
            dump->error,
            "%s:%u: expected 'LEAF SUBLEAF: eax=0x... ebx=0x... ecx=0x... edx=0x...', as `cpuid -r` prints",
            dump->path, number);
    bool starts_again = entry.leaf == LEAF_VENDOR && leaves_find(&dump->leaves, LEAF_VENDOR, entry.subleaf);
    if (starts_again && !finish_cpu(dump))
        return false;
    if (leaves_add(&dump->leaves, entry.leaf, entry.subleaf, entry.value))
        return true;
    return text_fail(dump->error, "%s:%u: a CPU has more than %u leaves", dump->path, number, MAX_LEAVES);
}

unsigned cpuid_dump_pmus(const char *path, struct pmu pmus[MAX_CORE_TYPES], struct text *error)
{
    char *text = text_file_read(path, error);
    if (!text)
        return 0;
    struct dump_reader dump = {.path = path, .error = error, .pmus = pmus};
    bool good = true;
    unsigned number = 0;
    for (char *rest = text, *line; good && (line = text_file_line(&rest));)
        good = read_line(&dump, line, ++number);
    free(text);
    if (!good || !finish_cpu(&dump))
        return 0;
    if (!dump.count)
        text_add(error, "%s has no raw CPUID leaves; make it with `cpuid -r`", path);
    return dump.count;
}
