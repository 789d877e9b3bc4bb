#include "lab/verify/benchmarks.h"

#include <string.h>

#include "lib/base/random.h"

#define LINK_BYTES      128U /* a pair of lines, so that the adjacent-line prefetcher fetches no link */
#define LONGEST_CHAIN   ((uint64_t)OPERATIONS * LINK_BYTES)
#define OUTGROW_INNER   16U  /* a chase is this many times the size of the next smaller cache, if it can be */
#define OUTGROW_LLC     4U   /* likewise for memory */
#define MAX_INNER_SHARE 0.75 /* beyond this, a chase says too little about its own level */

#define FEW_PAGES 32U

static uint64_t *link_at(void *memory, uint64_t offset)
{
    return (uint64_t *)((char *)memory + offset);
}

/* Sattolo's shuffle makes one cycle of all the links, in an order that no prefetcher can predict. */
static void *make_chain(struct arena *memory, uint64_t links, uint64_t stride)
{
    void *chain = arena_take(memory, links * stride, LARGE_PAGE_BYTES);
    uint64_t random = links;
    if (!chain)
        return NULL;
    for (uint64_t i = 0; i < links; i++)
        *link_at(chain, i * stride) = i * stride;
    for (uint64_t i = links - 1; i > 0; i--) {
        uint64_t *last = link_at(chain, i * stride),
                 *other = link_at(chain, random_below(&random, i) * stride);
        uint64_t next = *last;
        *last = *other;
        *other = next;
    }
    return chain;
}

/*
 * Half of a cache stays in it, whatever its replacement policy and whether or not it includes the others. The
 * memory is contiguous, so the links spread evenly over the sets.
 */
static bool make_cache_chase(struct benchmark *chase, uint64_t bytes, uint64_t inner_bytes,
                             struct arena *memory)
{
    uint64_t span =
        min_u64(bytes / 2, inner_bytes ? min_u64(OUTGROW_INNER * inner_bytes, LONGEST_CHAIN) : bytes);
    if (span < LINK_BYTES || (double)inner_bytes > MAX_INNER_SHARE * (double)span)
        return true;
    chase->run = kernel_chase;
    chase->inner_share = (double)inner_bytes / (double)span;
    chase->memory = make_chain(memory, span / LINK_BYTES, LINK_BYTES);
    return chase->memory;
}

/* Size alone would not do: adaptive policies keep part of any chain. So it is flushed, and each link read
 * once. */
static bool make_memory_chase(struct benchmark *chase, uint64_t llc_bytes, struct arena *memory)
{
    uint64_t span = min_u64(OUTGROW_LLC * llc_bytes, (memory->high - memory->low) / 2);
    chase->run = kernel_chase;
    chase->flush_stride = align_down(max_u64(span / OPERATIONS, 2 * (uint64_t)LINK_BYTES), LINK_BYTES);
    chase->memory = make_chain(memory, OPERATIONS, chase->flush_stride);
    return chase->memory;
}

bool benchmarks_open(struct benchmarks *benchmarks, const struct caches *caches, const struct paging *paging)
{
    struct benchmark *all = benchmarks->all;
    unsigned last_level = caches->bytes[3] ? 3 : 2;

    /*
     * All other memory is in large pages. Neighbours that are not contiguous cannot share a TLB entry, as
     * they otherwise would on Zen.
     */
    void *pages = paging_map_zero_pages(paging);
    void *scratch = arena_take(paging->memory, LINK_BYTES, LINK_BYTES);
    const struct benchmark distinct[DISTINCT_BENCHMARKS] = {
        [BENCHMARK_NOTHING] = {"nothing", .run = kernel_nothing},
        [BENCHMARK_ADDITIONS] = {"additions", .run = kernel_additions},
        [BENCHMARK_MULTIPLIES] = {"multiplies", .run = kernel_multiplies},
        [BENCHMARK_BRANCHES] = {"branches", .run = kernel_branches},
        [BENCHMARK_PREDICTABLE] = {"predictable", kernel_coin_tosses, scratch, .mask = BIT64(0)},
        [BENCHMARK_RANDOM] = {"random", kernel_coin_tosses, scratch, .mask = BIT64(63)},
        [BENCHMARK_LOADS] = {"loads", kernel_loads, .memory = scratch},
        [BENCHMARK_STORES] = {"stores", kernel_stores, .memory = scratch},
        [BENCHMARK_L1] = {.name = "L1-chase"},
        [BENCHMARK_L2] = {.name = "L2-chase"},
        [BENCHMARK_L3] = {.name = "L3-chase"},
        [BENCHMARK_MEMORY] = {.name = "memory-chase"},
        [BENCHMARK_FEW_PAGES] = {"few-pages", kernel_pages, pages, .mask = FEW_PAGES - 1},
        [BENCHMARK_MANY_PAGES] = {"many-pages", kernel_pages, pages, .mask = OPERATIONS - 1},
    };
    memcpy(all, distinct, sizeof distinct);

    bool fits = pages && scratch;
    for (unsigned level = 1; fits && level <= last_level; level++)
        fits = make_cache_chase(&all[BENCHMARK_L1 + level - 1], caches->bytes[level],
                                caches->bytes[level - 1], paging->memory);
    all[BENCHMARK_LLC] = all[BENCHMARK_L1 + last_level - 1];
    all[BENCHMARK_BEFORE_LLC] = all[BENCHMARK_L1 + last_level - 2];
    return fits && make_memory_chase(&all[BENCHMARK_MEMORY], caches->bytes[last_level], paging->memory);
}

void benchmarks_close(const struct paging *paging)
{
    paging_unmap_zero_pages(paging);
}

void benchmark_prepare(const struct benchmark *benchmark)
{
    if (!benchmark->flush_stride)
        return;
    for (uint64_t i = 0; i < OPERATIONS; i++)
        __builtin_ia32_clflush(link_at(benchmark->memory, i * benchmark->flush_stride));
    __builtin_ia32_mfence();
}
