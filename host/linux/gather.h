/* All that a Linux program may see of the host, as a tree (lib/job/tree.h). */
#pragma once

#include "host/system/files.h"
#include "lib/job/settings.h"
#include "lib/job/tree.h"
#include "lib/util/alloc.h"

struct gathering {
    FILE *out;
    void *added;           /* a tsearch() tree of the paths, and the numbers of descriptors */
    VECTOR(char *) files;  /* the regular ones among them */
    VECTOR(char *) wholes; /* the folders that --file names */
    char *working_folder;
    uint64_t most_bytes;
    bool is_for_stick;
    enum status status;

    /* For finding libraries. */
    const char *library_path;          /* LD_LIBRARY_PATH, as the program gets it */
    char *program_rpath, *system_path; /* both NULL for a static program */
    struct mapping linker_cache;
};

/* Writes the tree for the executable at `path` to a memory file. `gathering` then tells what is in it. */
enum status gather_job(struct gathering *gathering, const struct settings *settings, const char *path,
                       int *file);

/*
 * Adds a file, or a folder without what is in it, and the folders and links on the way there. Returns its
 * path without links, from malloc. NULL, with errno set, if it is neither, or cannot be read.
 */
char *gather_path(struct gathering *gathering, const char *path, uint32_t flags, bool *is_new);

/* `path` has no links. */
bool gather_has(const struct gathering *gathering, const char *path);

/* Whether it is the folder, or anywhere below. Neither has links. */
bool path_lies_in(const char *path, const char *folder);

/* Such a file is never given, as the target has its own. */
bool path_is_of_kernel(const char *path);

void gather_free(struct gathering *gathering);

/* A copy of the tree without the data of the libraries that have one of these IDs, for a serial line. */
int gather_leave_out(struct mapping tree, const uint64_t *held, size_t count);
