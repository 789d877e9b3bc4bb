/* Looks a capture's addresses up with llvm-symbolizer. */
#pragma once

#include <jansson.h>

#include "host/symbols/sources.h"

struct llvm_location {
    uint64_t address; /* in the capture */
    json_t *reply;
};

typedef VECTOR(struct llvm_location) llvm_locations;

/*
 * Looks up each distinct frame address in the source's image. The result is in order of address, and must be
 * freed even after a failure.
 */
enum status llvm_symbolize(llvm_locations *locations, const struct profile *profile,
                           const struct symbol_source *source);

/* An array of the calls inlined at `address`, innermost first, and last the real function. May be NULL. */
const json_t *llvm_calls_at(const llvm_locations *locations, uint64_t address);

/* A member of one of those calls, such as "FunctionName"; "" if it is missing. */
const char *llvm_string(const json_t *call, const char *key);

void llvm_locations_free(llvm_locations *locations);
