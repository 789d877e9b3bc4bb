/* The host's side of lib/job/handover.h. */
#pragma once

#include "host/boot/gdb.h"
#include "host/boot/guest.h"
#include "host/targets/qmp.h"
#include "lib/job/handover.h"

struct driver {
    const struct guest *guest;
    uint64_t address;                       /* of its struct handover */
    const volatile struct handover *shared; /* NULL until it has started */
};

bool driver_is_waiting(const struct processor *processor);

/* With the machine stopped there. `elapsed_ns` is 0 if we have no clock. */
void driver_meet(struct driver *driver, const struct guest *guest, const struct processor *processor,
                 uint64_t elapsed_ns);

/* Of its latest sample; 0 if it has taken none. */
uint64_t driver_time_ns(const struct driver *driver);

/* It answers at its next sample. `failure` is empty if the boot has got where it was going. */
void driver_ask_to_end(const struct driver *driver, const char *mark, const char *failure);

/* For a stopped machine whose driver has been asked to end, and cannot hear. Resets it into the driver. */
bool driver_rescue(const struct driver *driver, struct gdb *gdb, struct qmp *qmp, struct registers at);
