/* An instruction that is being emulated, and its way to registers, memory and devices. */
#pragma once

#include "lib/code/instruction.h"
#include "lib/waits/emulator.h"

struct value {
    uint64_t bits;
    bool is_known;
};

struct operand {
    bool is_memory;
    unsigned size;
    unsigned number; /* of a register */
    struct value address;
};

struct step {
    struct emulator *emulator;
    struct instruction instruction;
    unsigned size;              /* of its operands, unless it is a byte's form */
    unsigned address_registers; /* a set */
    struct effect effect;
};

static inline struct value known(uint64_t bits)
{
    return (struct value){bits, true};
}

static inline struct operand in_register(unsigned number, unsigned size)
{
    return (struct operand){.size = size, .number = number};
}

static inline struct operand in_memory(struct value address, unsigned size)
{
    return (struct operand){.is_memory = true, .size = size, .address = address};
}

/* What ModR/M's two fields name. */
struct operand operand_reg(const struct step *step, unsigned size);
struct operand operand_rm(struct step *step, unsigned size);

struct value operand_read(struct step *step, struct operand operand);
void operand_write(struct step *step, struct operand operand, struct value value);

/* Makes it the step's effect if a device answers there, and returns whether one does. */
bool operand_touch_device(struct step *step, struct access access);
