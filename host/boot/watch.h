/* Following a machine that boots, until its profile ends. */
#pragma once

#include "host/boot/driver.h"
#include "host/boot/lines.h"
#include "host/boot/outside.h"
#include "host/targets/target.h"
#include "host/targets/vm.h"

/* Why the host ends a profile. */
struct host_ending {
    const char *mark;  /* NULL if it has not */
    char failure[200]; /* empty if the boot has got where it was going */
};

struct watch {
    struct job *job;
    struct vm vm;
    struct qmp qmp;
    int resets_file; /* QEMU's log of them */
    struct outside outside;
    struct driver driver;
    struct lines lines;
    struct capture_reader reader;
    struct host_ending ending;

    uint64_t limit_ns, timeout_ms, began_ms;
    uint64_t driver_ns, driver_heard_ms; /* its clock, and our own when that last moved */
    bool has_panicked, is_gone, is_rescued;
};

/* The machine is waiting at reset. */
void watch_boot(struct watch *watch);

/* For --keep-running. False if the machine outlasts the timeout. */
bool watch_os(struct watch *watch);
