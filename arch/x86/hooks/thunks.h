#pragma once

#include <stdint.h>

/* Entries for function pointers that we replace: number N is at THUNK_BYTES * N. See thunks.S. */
#define THUNK_COUNT 512U
#define THUNK_BYTES 16U
extern const char thunks[];
extern __attribute__((ms_abi)) uint64_t (*thunk_handler)(uint32_t number, const uint64_t *arguments);
