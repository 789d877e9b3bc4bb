/* The microarchitectures that we know. Tables name them in ranges, so the order matters. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum core {
    CORE_NETBURST,
    CORE_UNKNOWN, /* architectural events only */

    CORE_YONAH,
    CORE_MEROM,
    CORE_PENRYN,
    CORE_NEHALEM,
    CORE_WESTMERE,
    CORE_SANDY_BRIDGE_EP,
    CORE_SANDY_BRIDGE,
    CORE_IVY_BRIDGE,
    CORE_IVY_BRIDGE_EP,
    CORE_HASWELL,
    CORE_BROADWELL,
    CORE_SKYLAKE,
    CORE_ICE_LAKE,
    CORE_GOLDEN_COVE,
    CORE_REDWOOD_COVE,
    CORE_LION_COVE,
    CORE_COUGAR_COVE,
    CORE_COYOTE_COVE,

    CORE_BONNELL,
    CORE_KNIGHTS_LANDING,
    CORE_SILVERMONT,
    CORE_GOLDMONT,
    CORE_GOLDMONT_PLUS,
    CORE_TREMONT,
    CORE_GRACEMONT,
    CORE_CRESTMONT,
    CORE_SKYMONT,
    CORE_DARKMONT,
    CORE_ARCTIC_WOLF,

    CORE_K8,
    CORE_K10,
    CORE_BOBCAT,
    CORE_JAGUAR,
    CORE_BULLDOZER,
    CORE_ZEN1,
    CORE_ZEN2,
    CORE_ZEN3,
    CORE_ZEN4,
    CORE_ZEN5,
    CORE_UNKNOWN_ZEN,

    CORE_ZX_C,
    CORE_UNKNOWN_ZHAOXIN,
    CORE_ZX_D,
    CORE_ZX_E,

    CORE_COUNT,

    CORE_LAST_BIG = CORE_COYOTE_COVE,
    CORE_LAST_ATOM = CORE_ARCTIC_WOLF,
    CORE_LAST_ZEN = CORE_UNKNOWN_ZEN,
};

/* The cores that a row of a table is about. In every table, the first row that matches wins. */
struct core_range {
    uint8_t first, last;
};

/* clang-format off */
#define CORES(first, last) {CORE_##first, CORE_##last}
/* clang-format on */
#define ONLY(core) CORES(core, core)

static inline bool core_within(enum core core, struct core_range range)
{
    return core >= range.first && core <= range.last;
}

struct pmu;

/* Sets the core, and the unmask order and errata that follow from the model alone, from `pmu->cpu`. */
void core_recognise(struct pmu *pmu);
