/* A client of QEMU's gdb stub. Every call returns false once the stub has gone or has stopped answering. */
#pragma once

#include "lib/unwind/unwind.h"
#include "lib/waits/emulator.h"

enum gdb_stop {
    GDB_RUNNING,
    GDB_STOP_ASKED,
    GDB_STOP_SHUTDOWN, /* where the machine would have reset or powered off */
    GDB_STOP_OTHER,
};

struct gdb {
    int socket;
    enum gdb_stop stop;
    size_t next, size;
    char received[8192], reply[8192];
};

struct processor {
    struct machine_state state; /* `ip` has its segment's base added */
    uint64_t cr3, cr4;
    bool is_in_long_mode, has_paging, is_16_bit;
};

static inline struct registers processor_place(const struct processor *processor)
{
    const struct machine_state *state = &processor->state;
    return (struct registers){state->ip, state->general[REGISTER_SP], state->general[REGISTER_BP]};
}

/* Whether addresses are physical from now on, which reaches devices too. */
bool gdb_use_physical(struct gdb *gdb, bool physical);

bool gdb_resume(struct gdb *gdb);
bool gdb_interrupt(struct gdb *gdb);

/* Whether the guest stops by itself within that time. */
bool gdb_await_stop(struct gdb *gdb, int milliseconds);

/* These need the guest stopped. */
bool gdb_registers(struct gdb *gdb, struct processor *processor);
size_t gdb_read(struct gdb *gdb, uint64_t address, void *bytes, size_t size); /* as much as is mapped */
bool gdb_write(struct gdb *gdb, uint64_t address, const void *bytes, size_t size);
bool gdb_go_to_segment(struct gdb *gdb, uint16_t segment); /* in real mode, to its offset 0 */

/* What a command of QEMU's human monitor prints, from malloc. Empty if the stub has gone. */
char *gdb_monitor(struct gdb *gdb, const char *command);
