/* Functions of one name, such as static ones in two files, and the names that tell them apart. */
#pragma once

#include "lib/object/elf.h"
#include "lib/util/alloc.h"

struct twin {
    uint64_t address;
    const char *file; /* NULL if it is not known */
    bool is_global;   /* so its name needs no more */
};

struct twins {
    VECTOR(struct twin) all;
    size_t self;
};

/*
 * The functions that have the name of the symbol at `address`, which is the file's own. A clone counts as the
 * function that it was made from. The caller frees `all.items`.
 */
struct twins twins_find(const struct elf *elf, const char *name, uint64_t address);

/* Whether each that needs a file has one of its own. */
bool twins_differ_in_file(const struct twins *twins);

/*
 * "name" if it is alone, and else "name (file.c)", with as many folders as it takes, and failing that a
 * number. From malloc.
 */
char *twins_name(const struct twins *twins, const char *name);
