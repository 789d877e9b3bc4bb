/*
 * Snapshots of a guest that is ready for a job, in the cache. A file is QEMU's migration stream, then the
 * description of the machine, then the CRC-32 of both.
 */
#pragma once

#include "host/system/files.h"
#include "host/targets/target.h"

struct snapshot {
    char *description; /* all that decides what the machine is like */
    char *path;
};

/* `command` starts the machine, and names no descriptor yet. */
struct snapshot snapshot_for(const arguments *command, enum target target);
void snapshot_free(struct snapshot *snapshot);

/* The migration stream. Its `bytes` are NULL if there is none, or it is damaged or another machine's. */
struct mapping snapshot_load(const struct snapshot *snapshot);

/* `stream` is a memory file, which gains the description and the CRC. */
enum status snapshot_save(const struct snapshot *snapshot, int stream);
