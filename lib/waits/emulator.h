/*
 * Runs the integer instructions that compilers emit, from a sample's registers on, to see what the code was
 * about to do. It changes nothing outside itself. What a device or a clock would answer is not known, and nor
 * is whatever is computed from that.
 */
#pragma once

#include "lib/base/bytes.h"
#include "lib/wire/format.h"

#define GENERAL_REGISTERS 16U
#define REGISTER_SP       4U
#define REGISTER_BP       5U
#define MAX_STORES        96U

/* The registers by their numbers in instructions, and then the first words of an interrupt's frame. */
struct machine_state {
    uint64_t general[GENERAL_REGISTERS], ip, code_segment, flags;
};

enum device_kind {
    DEVICE_NONE,
    DEVICE_CLOCK,
    DEVICE_OTHER,
};

struct world {
    /* The memory from `address` on. Empty if that is no memory, or its contents are not known. */
    struct bytes (*memory)(void *context, uint64_t address);
    /* Is asked about ports, and about addresses with no memory. It may make the address a physical one. */
    enum device_kind (*device)(void *context, struct access *access);
    void *context;
    unsigned word_size;

    /* Scratch space for the emulators' writes. */
    struct store {
        uint64_t address, value;
        unsigned size;
        bool is_known;
    } stores[MAX_STORES];
};

/* A copy can go its own way, until the original takes another step. */
struct emulator {
    struct world *world;
    struct machine_state state;
    uint8_t known_bytes[GENERAL_REGISTERS]; /* of each register, from the lowest */
    bool flags_are_known;
    unsigned store_count, own_stores; /* those before `own_stores` are shared with the original */
};

enum effect_kind {
    EFFECT_NONE,
    EFFECT_DEVICE,
    EFFECT_CLOCK, /* with no access for the TSC */
    EFFECT_PAUSE,
    EFFECT_HALT,
    EFFECT_FORK, /* it did not jump to `target`, but might have */
};

struct effect {
    enum effect_kind kind;
    bool is_last;           /* the emulator cannot go on */
    bool replaced_its_base; /* a load overwrote a register of its own address */
    struct access access;
    uint64_t target;
};

struct emulator emulator_start(struct world *world, const struct machine_state *state);
struct emulator emulator_copy(const struct emulator *emulator);
struct effect emulator_step(struct emulator *emulator);
