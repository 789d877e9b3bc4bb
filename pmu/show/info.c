#include <string.h>

#include "lib/base/bits.h"
#include "pmu/show/print.h"
#include "pmu/show/show.h"

#define LINE_WIDTH 80

static const char *const arch_event_names[] = {
    "cycles",           "instructions",     "bus-cycles",  "cache-references", "cache-misses",
    "branches",         "branch-misses",    "slots",       "topdown-be-bound", "topdown-bad-spec",
    "topdown-fe-bound", "topdown-retiring", "lbr-inserts",
};

static void print_label(FILE *out, const char *label)
{
    fprintf(out, "%-*s", SHOW_LABEL_WIDTH, label);
}

static void show_processor(FILE *out, const struct cpu_id *cpu)
{
    const char *vendor = cpu->vendor_name + strspn(cpu->vendor_name, " ");
    print_label(out, "processor:");
    print_plain(out, vendor, strcspn(vendor, " "));
    fprintf(out, "-%u-%X-%X\n", cpu->family, cpu->model, cpu->stepping);
}

static void show_core(FILE *out, const struct pmu *pmu)
{
    const char *name = pmu_core_name(pmu);
    print_label(out, "core:");
    fputs(name ? name : "unknown model", out);
    if (pmu->cpu.hybrid)
        fputs(pmu->cpu.core_type == CORE_TYPE_ATOM ? " (E-core, cpu_atom)" : " (P-core, cpu_core)", out);
    fputc('\n', out);

    print_label(out, "pmu:");
    fputs(pmu_kind_name(pmu->kind), out);
    if (pmu->version)
        fprintf(out, ", version %u", pmu->version);
    fputc('\n', out);
}

static void show_counters(FILE *out, const char *label, uint32_t mask, unsigned width)
{
    print_label(out, label);
    if (!mask) {
        fputs("none\n", out);
        return;
    }
    fprintf(out, "%u counter%s of %u bits (", bit_count(mask), bit_count(mask) == 1 ? "" : "s", width);
    print_ranges(out, mask);
    fputs(")\n", out);
}

static const char *arch_event_name(uint64_t bit)
{
    return arch_event_names[bit];
}

static const char *erratum_name(uint64_t bit)
{
    return pmu_erratum_name((enum pmu_erratum)BIT64(bit));
}

static void show_names(FILE *out, const char *label, uint64_t set, const char *(*name_of)(uint64_t bit))
{
    print_label(out, label);
    int column = SHOW_LABEL_WIDTH;
    for_each_bit (bit, set) {
        if (column + (int)strlen(name_of(bit)) + 1 >= LINE_WIDTH)
            column = fprintf(out, "\n%*s", SHOW_LABEL_WIDTH, "") - 1;
        column += fprintf(out, "%s%s", column > SHOW_LABEL_WIDTH ? " " : "", name_of(bit));
    }
    fputs(set ? "\n" : "none\n", out);
}

void show_pmu(FILE *out, const struct pmu *pmu)
{
    show_processor(out, &pmu->cpu);
    if (pmu->kind == PMU_NONE)
        return;
    show_core(out, pmu);
    show_counters(out, "general:", pmu->gp_mask, pmu->gp_width);
    show_counters(out, "fixed:", pmu->fixed_mask, pmu->fixed_width);
    if (pmu->kind == PMU_ARCH)
        show_names(out, "arch events:", pmu->arch_events & low_bits(LENGTH(arch_event_names)),
                   arch_event_name);
    show_names(out, "errata:", pmu->errata, erratum_name);
}

void show_pmu_json_members(FILE *out, const struct pmu *pmu)
{
    /* If CPUID lists a PMU that does not work, the caller only sets the kind to PMU_NONE. */
    const struct pmu *found = pmu->kind == PMU_NONE ? &(const struct pmu){.kind = PMU_NONE} : pmu;
    fputs("\"vendor\": \"", out);
    for (const char *c = pmu->cpu.vendor_name; *c; c++)
        fprintf(out, *c >= ' ' && *c <= '~' && *c != '"' && *c != '\\' ? "%c" : "\\u%04x", (unsigned char)*c);
    fprintf(out, "\", \"family\": %u, \"model\": %u, \"stepping\": %u, \"core_type\": %u", pmu->cpu.family,
            pmu->cpu.model, pmu->cpu.stepping, pmu->cpu.core_type);
    fprintf(out, ", \"perfmon_version\": %u, \"pmu_kind\": \"%s\"", found->version,
            pmu_kind_name(found->kind));
    fprintf(out, ", \"gp_mask\": %u, \"gp_width\": %u", (unsigned)found->gp_mask, found->gp_width);
    fprintf(out, ", \"fixed_mask\": %u, \"fixed_width\": %u", (unsigned)found->fixed_mask,
            found->fixed_width);
    fprintf(out, ", \"arch_events\": %u, \"errata\": [", (unsigned)found->arch_events);
    for_each_bit (bit, found->errata)
        fprintf(out, "%s\"%s\"", found->errata & low_bits((unsigned)bit) ? ", " : "", erratum_name(bit));
    fputc(']', out);
}
