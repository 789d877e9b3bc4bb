/* The part of a boot that bareperf-pei.efi has sampled. */
#pragma once

#include "boot/hooks/board.h"

/* Adds the time that its samples stand for, and their number. */
void pei_add_totals(const struct pei_record *record, uint64_t *covered_ns, uint64_t *samples);

/* Its marks, samples and spans. */
void dump_pei(struct boot_sender *sender, struct cause_finder *finder, const struct pei_record *record);
