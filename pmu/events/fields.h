/* The bit fields that the terms of cpu/.../ fill in. */
#pragma once

#include "pmu/model/pmu.h"

struct field {
    const char *name;
    uint64_t bits;      /* a value's bits go into these, lowest first */
    uint32_t extra_msr; /* the register that takes it, as config1; 0 for a field of config */
};

/* The fields of this vendor's syntax, from 0 until it returns false. The core at hand may lack some. */
bool field_at(unsigned index, const struct pmu *pmu, struct field *field);

/* Spreads `value` over `bits`, dropping what does not fit. */
uint64_t field_deposit(uint64_t value, uint64_t bits);
