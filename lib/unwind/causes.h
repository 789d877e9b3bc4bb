/* Each sample's cause, from its registers, its stack and the code around it. */
#pragma once

#include "lib/object/discover.h"
#include "lib/unwind/unwind.h"
#include "lib/waits/devices.h"
#include "lib/waits/wait.h"

#define CAUSE_VERDICTS 4093U

typedef VECTOR(struct cause) cause_list;

/* A function in which time is of one kind, whatever its code does: Stall, or a wait for an event or a key. */
struct waiting_service {
    uint64_t address;
    enum cause_kind kind;
};

/* Starts out zeroed, but for the first group. */
struct cause_finder {
    struct memory memory; /* by virtual address. The sample's own stack comes from its snapshot */
    /* May be NULL. Makes the address physical, and may add to `devices`. False if it is not mapped. */
    bool (*locate)(void *context, struct access *access);
    void *context;
    uint64_t period_ns;
    device_map devices;
    VECTOR(struct waiting_service) services;

    cause_list causes; /* samples refer to these by number, from 1. Work is 0 */
    struct world world;
    const struct snapshot *snapshot;
    uint16_t last;
    uint64_t last_wait_ns; /* when a sample was last found at a device or in a delay */
    struct verdict {
        uint64_t stack_hash, until_ns;
        uint16_t cause, periods;
    } verdicts[CAUSE_VERDICTS];
};

/* `unwinder` holds the snapshot's stack. `state` may be NULL, or have any stack pointer. */
uint16_t cause_find(struct cause_finder *finder, const struct unwinder *unwinder,
                    const struct snapshot *snapshot, const struct machine_state *state, unsigned word_size);

/* The number of a cause that has no device. */
uint16_t cause_of_kind(struct cause_finder *finder, enum cause_kind kind);

bool cause_raises_smi(const struct cause_finder *finder, uint16_t cause);

void cause_finder_free(struct cause_finder *finder);
