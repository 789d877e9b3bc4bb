/* A client of QEMU's gdb stub. Every call returns false once the stub has gone or has stopped answering. */
#pragma once

#include "lib/unwind/unwind.h"

struct gdb {
    int socket;
    bool is_in_long_mode; /* at the last gdb_registers() */
    size_t next, size;
    char received[8192], reply[8192];
};

/* Whether addresses are physical from now on, which reaches devices too. */
bool gdb_use_physical(struct gdb *gdb, bool physical);

bool gdb_resume(struct gdb *gdb);
bool gdb_interrupt(struct gdb *gdb);

/* These need the guest stopped. */
bool gdb_registers(struct gdb *gdb, struct registers *registers);
size_t gdb_read(struct gdb *gdb, uint64_t address, void *bytes, size_t size); /* as much as is mapped */
bool gdb_write32(struct gdb *gdb, uint64_t address, uint32_t value);

/* Makes QEMU exit in good order. */
void gdb_quit(struct gdb *gdb);
