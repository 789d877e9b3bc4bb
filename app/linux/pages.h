/* Physical pages, from the top of the machine's free memory. The same requests always get the same pages.
 * Restoring that top frees them all. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Small pages come in the order of their addresses, or with a seed in a shuffled one. `reclaim` frees some.
 */
void pages_open(uint64_t seed, void (*reclaim)(void));

/* Zeroed, or NULL. Only for a small page is anything reclaimed. `level` is as in the page tables. */
void *page_take(unsigned level);
void page_give(void *page, unsigned level);

uint64_t pages_free_bytes(void);
uint64_t pages_total_bytes(void);
