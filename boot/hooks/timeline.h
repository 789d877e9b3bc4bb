/* What timeline.c and services.c share. */
#pragma once

#include "boot/hooks/resident.h"
#include "boot/uefi.h"

#define LABEL_BYTES    48U
#define MAX_OPEN_CALLS 256U

/* A span while the boot runs: its times are TSC readings, and its places addresses. */
struct open_span {
    struct span span;
    uint64_t began, ticks; /* no ticks while it is open */
    uintptr_t caller, subject;
    bool is_total;
    char label[LABEL_BYTES];
};

/* A hooked call that has not returned. Most are too short to become spans, so this is all that they cost. */
struct open_call {
    enum span_kind kind;
    uintptr_t caller, subject;
    const char *label; /* or NULL */
    uint64_t began;
    uint64_t counts[SPAN_MAX_COUNTS]; /* at that time */
};

extern const struct timeline_owner *timeline_owner;
extern bool timeline_running;

/* Outermost first. An event handler may interrupt a hook, but leaves these as it found them. */
extern struct open_call timeline_calls[MAX_OPEN_CALLS];
extern volatile size_t timeline_call_count;

/* Ends the call now, and keeps it as a span. NULL if there is no room. */
struct open_span *timeline_keep_call(const struct open_call *call);

/* A sum, to which the caller adds. NULL if there is no room. */
struct open_span *timeline_total(enum span_kind kind, uintptr_t subject);

/* Ends the profile while boot services go on. */
void timeline_end_early(const struct ending *ending);

/* Called before and after each of the three points at which a firmware may call Intel's FSP. */
void timeline_fsp_may_run(void);
void timeline_fsp_has_run(void);

void hooks_install(void);
void hooks_remove(void);

/* The last time that the watchdog was set to. */
extern UINTN hooks_watchdog_seconds;
