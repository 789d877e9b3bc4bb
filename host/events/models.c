#include "host/events/models.h"

#include <string.h>

#include "host/events/synthetic_cpuid.h"
#include "lib/base/bits.h"
#include "lib/base/slice.h"

#define MAX_FAMILY (0xFU + UINT8_MAX)

static const struct alias {
    const char *name, *model;
} aliases[] = {
    {"yonah", "GenuineIntel-6-E-8"},
    {"merom", "GenuineIntel-6-F-6"},
    {"core2", "GenuineIntel-6-17-6"},
    {"penryn", "GenuineIntel-6-17-6"},
    {"nehalem", "GenuineIntel-6-1A-4"},
    {"nehalem-ep", "GenuineIntel-6-1A-4"},
    {"nehalem-ex", "GenuineIntel-6-2E-6"},
    {"westmere", "GenuineIntel-6-25-2"},
    {"westmere-ep", "GenuineIntel-6-2C-2"},
    {"westmere-ex", "GenuineIntel-6-2F-2"},
    {"sandybridge", "GenuineIntel-6-2A-7"},
    {"sandybridge-ep", "GenuineIntel-6-2D-7"},
    {"jaketown", "GenuineIntel-6-2D-7"},
    {"ivybridge", "GenuineIntel-6-3A-9"},
    {"ivybridge-ep", "GenuineIntel-6-3E-4"},
    {"ivytown", "GenuineIntel-6-3E-4"},
    {"haswell", "GenuineIntel-6-3C-3"},
    {"haswell-ep", "GenuineIntel-6-3F-2"},
    {"haswellx", "GenuineIntel-6-3F-2"},
    {"broadwell", "GenuineIntel-6-3D-4"},
    {"broadwell-ep", "GenuineIntel-6-4F-1"},
    {"broadwellx", "GenuineIntel-6-4F-1"},
    {"broadwell-de", "GenuineIntel-6-56-3"},
    {"skylake", "GenuineIntel-6-5E-3"},
    {"skylake-sp", "GenuineIntel-6-55-4"},
    {"skylakex", "GenuineIntel-6-55-4"},
    {"cascadelake", "GenuineIntel-6-55-7"},
    {"cascadelakex", "GenuineIntel-6-55-7"},
    {"kabylake", "GenuineIntel-6-9E-9"},
    {"coffeelake", "GenuineIntel-6-9E-A"},
    {"cometlake", "GenuineIntel-6-A5-5"},
    {"icelake", "GenuineIntel-6-7E-5"},
    {"icelake-sp", "GenuineIntel-6-6A-6"},
    {"icelakex", "GenuineIntel-6-6A-6"},
    {"tigerlake", "GenuineIntel-6-8C-1"},
    {"rocketlake", "GenuineIntel-6-A7-1"},
    {"sapphirerapids", "GenuineIntel-6-8F-8"},
    {"emeraldrapids", "GenuineIntel-6-CF-2"},
    {"graniterapids", "GenuineIntel-6-AD-1"},
    {"alderlake", "GenuineIntel-6-97-2"},
    {"alderlake-n", "GenuineIntel-6-BE-0"},
    {"raptorlake", "GenuineIntel-6-B7-1"},
    {"meteorlake", "GenuineIntel-6-AA-4"},
    {"lunarlake", "GenuineIntel-6-BD-1"},
    {"arrowlake", "GenuineIntel-6-C6-2"},
    {"arrowlake-h", "GenuineIntel-6-C5-2"},
    {"pantherlake", "GenuineIntel-6-CC-3"},
    {"novalake", "GenuineIntel-18-1-0"},
    {"bonnell", "GenuineIntel-6-1C-2"},
    {"silvermont", "GenuineIntel-6-37-3"},
    {"airmont", "GenuineIntel-6-4C-3"},
    {"knightslanding", "GenuineIntel-6-57-1"},
    {"goldmont", "GenuineIntel-6-5C-9"},
    {"goldmontplus", "GenuineIntel-6-7A-1"},
    {"tremont", "GenuineIntel-6-96-1"},
    {"elkhartlake", "GenuineIntel-6-96-1"},
    {"snowridge", "GenuineIntel-6-86-4"},
    {"snowridgex", "GenuineIntel-6-86-4"},
    {"gracemont", "GenuineIntel-6-BE-0"},
    {"sierraforest", "GenuineIntel-6-AF-3"},
    {"grandridge", "GenuineIntel-6-B6-4"},
    {"clearwaterforest", "GenuineIntel-6-DD-1"},
    {"netburst", "GenuineIntel-15-6-2"},
    {"k8", "AuthenticAMD-15-6B-1"},
    {"k10", "AuthenticAMD-16-2-1"},
    {"bobcat", "AuthenticAMD-20-2-0"},
    {"bulldozer", "AuthenticAMD-21-1-2"},
    {"jaguar", "AuthenticAMD-22-0-1"},
    {"zen", "AuthenticAMD-23-1-2"},
    {"zen1", "AuthenticAMD-23-1-2"},
    {"zen2", "AuthenticAMD-23-31-0"},
    {"zen3", "AuthenticAMD-25-1-1"},
    {"zen4", "AuthenticAMD-25-11-1"},
    {"zen5", "AuthenticAMD-26-2-1"},
    {"hygon", "HygonGenuine-24-0-2"},
    {"zhaoxin", "CentaurHauls-7-3B-2"},
};

/* As typed, and as CPUID spells it. */
static const struct alias vendors[] = {
    {"GenuineIntel", "GenuineIntel"}, {"AuthenticAMD", "AuthenticAMD"}, {"HygonGenuine", "HygonGenuine"},
    {"CentaurHauls", "CentaurHauls"}, {"Shanghai", "  Shanghai  "},
};

/* So that "Sandy Bridge", "sandy-bridge" and "sandybridge" are one name. */
static const char *without_separators(const char *name, char squeezed[SUGGESTION_SIZE])
{
    struct text text = text_over(squeezed, SUGGESTION_SIZE);
    for (; *name; name++)
        if (!strchr(" -_", *name))
            text_add(&text, "%c", *name);
    return squeezed;
}

static const char *resolve_alias(const char *model)
{
    char typed[SUGGESTION_SIZE], known[SUGGESTION_SIZE];
    struct slice name = slice_of(without_separators(model, typed));
    /* perf's folders are called amdzen4 and so on. */
    name = slice_after(name, slice_starts_with(name, "amd") ? strlen("amd") : 0);
    for (size_t i = 0; i < LENGTH(aliases); i++)
        if (slice_is(name, without_separators(aliases[i].name, known)))
            return aliases[i].model;
    return model;
}

/* Takes "-NUMBER" off the front of `*rest`. */
static bool next_number(const char **rest, unsigned base, uint64_t maximum, uint64_t *number)
{
    if (**rest != '-')
        return false;
    struct slice digits = {*rest + 1, strcspn(*rest + 1, "-")};
    *rest = digits.chars + digits.length;
    return slice_digits(digits, base, number) && *number <= maximum;
}

static bool parse_numbers(const char *rest, struct cpu_id *cpu)
{
    uint64_t family, model, stepping = 0;
    if (!next_number(&rest, 10, MAX_FAMILY, &family) || !next_number(&rest, 16, UINT8_MAX, &model) ||
        (*rest && !next_number(&rest, 16, 0xF, &stepping)) || *rest)
        return false;
    cpu->family = (uint16_t)family;
    cpu->model = (uint8_t)model;
    cpu->stepping = (uint8_t)stepping;
    return true;
}

static void explain_unknown(const char *model, struct text *error)
{
    struct suggestion suggestion;
    suggestion_start(&suggestion, slice_of(model));
    for (size_t i = 0; i < LENGTH(aliases); i++)
        suggestion_consider(&suggestion, aliases[i].name);
    text_add(error, "unknown model '%.*s'; ", (int)SUGGESTION_SIZE, model);
    if (suggestion.name[0])
        text_add(error, "did you mean '%s'?", suggestion.name);
    else
        text_add(error,
                 "give a name such as skylake, alderlake or zen4, or perf's form, as in GenuineIntel-6-55-4");
}

unsigned model_pmus(const char *model, struct pmu pmus[MAX_CORE_TYPES], struct text *error)
{
    model = resolve_alias(model);
    struct slice vendor = {model, strcspn(model, "-")};
    for (size_t i = 0; i < LENGTH(vendors); i++) {
        if (!slice_is(vendor, vendors[i].name))
            continue;
        struct cpu_id cpu = {.vendor = cpu_vendor_named(vendors[i].model)};
        memcpy(cpu.vendor_name, vendors[i].model, sizeof cpu.vendor_name);
        if (parse_numbers(model + vendor.length, &cpu))
            return synthetic_pmus(cpu, pmus);
        text_add(
            error,
            "model '%.*s' is not VENDOR-FAMILY-MODEL[-STEPPING], with the family in decimal and the rest in "
            "hexadecimal, as in AuthenticAMD-25-11-1",
            (int)SUGGESTION_SIZE, model);
        return 0;
    }
    explain_unknown(model, error);
    return 0;
}

const char *model_name(size_t index)
{
    return index < LENGTH(aliases) ? aliases[index].name : NULL;
}
