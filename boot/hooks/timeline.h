/* What timeline.c and hooks.c share. */
#pragma once

#include "boot/hooks/resident.h"
#include "boot/uefi.h"

#define LABEL_BYTES 48U

/* A span while the boot runs: its times are TSC readings, and its places addresses. */
struct open_span {
    struct span span;
    uint64_t began, ticks; /* no ticks while it is open */
    uintptr_t caller, subject;
    bool is_total;
    char label[LABEL_BYTES];
};

extern const struct timeline_owner *timeline_owner;
extern bool timeline_running;

/* NULL if there is no room. */
struct open_span *timeline_begin_span(enum span_kind kind, uintptr_t caller, uintptr_t subject);

/* Returns whether it was long enough to keep. If not, `entry` is no longer the caller's. */
bool timeline_end_span(struct open_span *entry, uint64_t shortest_ticks);

/* A sum, to which the caller adds. NULL if there is no room. */
struct open_span *timeline_total(enum span_kind kind, uintptr_t subject);

/* Ends it while boot services go on. */
void timeline_end_early(const char *why);

/* Around each of the three times that a firmware may call it. */
void timeline_fsp_may_run(void);
void timeline_fsp_has_run(void);

void hooks_install(void);
void hooks_remove(void);

/* The last time that the watchdog was set to. */
extern UINTN hooks_watchdog_seconds;
