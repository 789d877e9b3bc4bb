/* The microbenchmarks, and the memory that they run on. Each performs OPERATIONS of its one thing. */
#pragma once

#include "arch/x86/paging.h"
#include "lab/verify/caches.h"
#include "lab/verify/kernels.h"

enum benchmark_id {
    BENCHMARK_NOTHING,
    BENCHMARK_ADDITIONS,
    BENCHMARK_MULTIPLIES,
    BENCHMARK_BRANCHES,
    BENCHMARK_PREDICTABLE,
    BENCHMARK_RANDOM,
    BENCHMARK_LOADS,
    BENCHMARK_STORES,
    BENCHMARK_L1,
    BENCHMARK_L2,
    BENCHMARK_L3,
    BENCHMARK_MEMORY,
    BENCHMARK_FEW_PAGES,
    BENCHMARK_MANY_PAGES,
    DISTINCT_BENCHMARKS,

    /* Other names for two of the chases, as not every core has an L3. */
    BENCHMARK_LLC = DISTINCT_BENCHMARKS,
    BENCHMARK_BEFORE_LLC,
    BENCHMARKS,
};

struct benchmark {
    const char *name;
    kernel *run; /* NULL if the caches' sizes leave no room for it */
    void *memory;
    uint64_t mask;
    double inner_share;    /* of a chase: the most that smaller caches could serve, however clever */
    uint64_t flush_stride; /* of a chase that starts with none of its links in any cache, else 0 */
};

struct benchmarks {
    struct benchmark all[BENCHMARKS];
};

/* Takes its memory from the arena of `paging`, and does not give it back. False if that is short. */
bool benchmarks_open(struct benchmarks *benchmarks, const struct caches *caches, const struct paging *paging);

/* Puts the page tables back. */
void benchmarks_close(const struct paging *paging);

/* Before each run, and not to be counted. */
void benchmark_prepare(const struct benchmark *benchmark);
