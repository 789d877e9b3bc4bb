/* The QEMU process, for every command that starts one. It cannot outlive us. */
#pragma once

#include "host/system/process.h"
#include "lib/util/message.h"

struct vm {
    pid_t process;    /* 0 once it has ended */
    int errors;       /* its standard error */
    off_t errors_end; /* of what is worth showing */
};

/* `input` and `output` become its standard streams. On failure there is nothing to end. */
enum status vm_start(struct vm *vm, arguments *command, int input, int output);

/* Also false once KVM has given up on the guest, which QEMU itself survives. */
bool vm_is_running(struct vm *vm);

/* Passes on what QEMU has said. */
void vm_show_errors(const struct vm *vm);

/* Makes QEMU exit, and gives it time to write its files. */
void vm_stop(struct vm *vm);

/* Stops it, and forgets what it said. */
void vm_end(struct vm *vm);
