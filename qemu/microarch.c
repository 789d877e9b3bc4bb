/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The modelled caches, TLBs and branch predictor. Addresses are virtual, and nothing prefetches. */
#include "qemu/osdep.h"

#include "pmu.h"

#define LINE_SHIFT     6
#define WAYS           8
#define DTLB_ENTRIES   64
#define STLB_ENTRIES   2048
#define ITLB_ENTRIES   128
#define PREDICTOR_SIZE 16384
#define HISTORY_BITS   8
#define TARGETS        1024

/* Each set holds its tags from the most to the least recently used. A tag is its key plus one. */
struct cache {
    uint64_t (*sets)[WAYS];
    uint64_t set_mask;
};

enum {
    L1D,
    L1I,
    L2,
    LLC,
    DTLB,
    ITLB,
    STLB,
    CACHES,
};

struct microarch {
    struct cache caches[CACHES];
    uint64_t block;                     /* address of the running block */
    uint8_t confidence[PREDICTOR_SIZE]; /* two-bit counters, by address and history */
    uint8_t history;
    uint64_t targets[TARGETS];
    uint64_t *awaited_target; /* the prediction that the next fetch confirms or corrects */
};

static void cache_init(struct cache *cache, uint64_t entries)
{
    uint64_t sets = pow2floor(entries / WAYS);

    g_free(cache->sets);
    cache->sets = g_malloc0_n(sets, sizeof(*cache->sets));
    cache->set_mask = sets - 1;
}

/* Returns whether KEY was present. It is now. */
static bool cache_touch(const struct cache *cache, uint64_t key)
{
    uint64_t *set = cache->sets[key & cache->set_mask];
    uint64_t carried = key + 1;

    for (unsigned way = 0; way < WAYS; way++) {
        uint64_t displaced = set[way];

        set[way] = carried;
        if (displaced == key + 1)
            return true;
        carried = displaced;
    }
    return false;
}

static void cache_evict(const struct cache *cache, uint64_t key)
{
    uint64_t *set = cache->sets[key & cache->set_mask];

    for (unsigned way = 0; way < WAYS; way++)
        if (set[way] == key + 1)
            set[way] = 0;
}

/* The sizes are those that CPUID reports, so that a guest can aim at a level. */
static void empty_caches(struct vpmu *pmu)
{
    const CPUCaches *info = pmu->core->amd ? &pmu->env->cache_info_amd : &pmu->env->cache_info_cpuid4;
    struct cache *caches = pmu->microarch->caches;

    cache_init(&caches[L1D], info->l1d_cache->size >> LINE_SHIFT);
    cache_init(&caches[L1I], info->l1i_cache->size >> LINE_SHIFT);
    cache_init(&caches[L2], info->l2_cache->size >> LINE_SHIFT);
    cache_init(&caches[LLC], info->l3_cache->size >> LINE_SHIFT);
}

void microarch_reset(struct vpmu *pmu)
{
    if (pmu->microarch)
        for (unsigned i = 0; i < CACHES; i++)
            g_free(pmu->microarch->caches[i].sets);
    g_free(pmu->microarch);
    pmu->microarch = g_new0(struct microarch, 1);
    empty_caches(pmu);
    cache_init(&pmu->microarch->caches[DTLB], DTLB_ENTRIES);
    cache_init(&pmu->microarch->caches[ITLB], ITLB_ENTRIES);
    cache_init(&pmu->microarch->caches[STLB], STLB_ENTRIES);
}

/* With no L3, it is the L2 that Intel's last-level events describe. AMD's never look beyond it anyway. */
static enum level outer_level(const struct vpmu *pmu, uint64_t line)
{
    const struct cache *caches = pmu->microarch->caches;
    bool has_l3 = env_archcpu(pmu->env)->enable_l3_cache;

    if (cache_touch(&caches[L2], line))
        return has_l3 || pmu->core->amd ? LEVEL_L2 : LEVEL_LLC;
    return has_l3 && cache_touch(&caches[LLC], line) ? LEVEL_LLC : LEVEL_MEMORY;
}

void helper_vpmu_access(CPUX86State *env, uint64_t address, uint32_t request)
{
    struct vpmu *pmu = env->vpmu;
    const struct cache *caches = pmu->microarch->caches;
    uint64_t line = address >> LINE_SHIFT, page = address >> TARGET_PAGE_BITS;
    bool is_fetch = request == REQUEST_FETCH;
    enum level level = cache_touch(&caches[is_fetch ? L1I : L1D], line) ? LEVEL_L1 : outer_level(pmu, line);

    if (!cache_touch(&caches[is_fetch ? ITLB : DTLB], page))
        counters_signal(pmu,
                        (cache_touch(&caches[STLB], page) ? SIGNAL_STLB_HIT : SIGNAL_TLB_MISS) + request);
    counters_signal(pmu, SIGNAL_SERVED + LEVELS * request + level);
}

void helper_vpmu_fetch(CPUX86State *env, uint64_t address)
{
    struct microarch *model = env->vpmu->microarch;
    bool new_line = (address ^ model->block) >> LINE_SHIFT;

    if (model->awaited_target && *model->awaited_target != address) {
        *model->awaited_target = address;
        counters_signal(env->vpmu, SIGNAL_WRONG_TARGET);
    }
    model->awaited_target = NULL;
    model->block = address;
    if (new_line)
        helper_vpmu_access(env, address, REQUEST_FETCH);
}

void helper_vpmu_evict(CPUX86State *env, uint64_t address)
{
    for (unsigned i = L1D; i <= LLC; i++)
        cache_evict(&env->vpmu->microarch->caches[i], address >> LINE_SHIFT);
}

void helper_vpmu_evict_all(CPUX86State *env)
{
    empty_caches(env->vpmu);
}

static void predict_direction(struct vpmu *pmu, uint64_t address, bool taken)
{
    struct microarch *model = pmu->microarch;
    uint64_t index = address ^ (uint64_t)model->history * (PREDICTOR_SIZE >> HISTORY_BITS);
    uint8_t *confidence = &model->confidence[index % PREDICTOR_SIZE];

    if ((*confidence >= 2) != taken)
        counters_signal(pmu, SIGNAL_WRONG_DIRECTION);
    if (taken && *confidence < 3)
        ++*confidence;
    if (!taken && *confidence > 0)
        --*confidence;
    model->history = (uint8_t)(model->history << 1 | taken);
}

/* An indirect branch is predicted to go where it last went. Returns are always predicted. */
void helper_vpmu_branch(CPUX86State *env, uint32_t signal, uint32_t page_offset)
{
    struct vpmu *pmu = env->vpmu;
    uint64_t address = ROUND_DOWN(pmu->microarch->block, TARGET_PAGE_SIZE) | page_offset;

    counters_signal(pmu, signal);
    if (BIT_ULL(signal) & CONDITIONALS)
        predict_direction(pmu, address, signal == SIGNAL_TAKEN);
    else if (BIT_ULL(signal) & INDIRECTS)
        pmu->microarch->awaited_target = &pmu->microarch->targets[address % TARGETS];
}
