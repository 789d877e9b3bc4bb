/* nanoBench's event and MSR files. The host parses them to check them, and the target to use them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/util/alloc.h"
#include "lib/util/message.h"

#define MAX_FILE_ENTRIES 10000U
#define MAX_MSR_WRITES   10U
#define ANY_COUNTER      UINT32_MAX
#define LABEL_SIZE       128U

struct msr_writes {
    struct msr_write {
        uint32_t msr;
        uint64_t value;
    } items[MAX_MSR_WRITES];
    unsigned count;
};

/* A line of either file. */
struct file_entry {
    char label[LABEL_SIZE];
    unsigned line;
    struct msr_writes writes; /* to make before measuring */

    uint64_t config;  /* an event's select register */
    uint32_t counter; /* or ANY_COUNTER */
    bool alone;       /* TakenAlone: counted with no other event */
    char unknown[32]; /* a modifier that we do not know */

    uint32_t msr; /* to read */
};

typedef VECTOR(struct file_entry) file_entries;

/* `text` is UTF-8. `path` is only for error messages, which also give the line. */
typedef enum status nanobench_parser(file_entries *entries, const char *text, size_t size, const char *path);
nanobench_parser nanobench_parse_events, nanobench_parse_msrs;
