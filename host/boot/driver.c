#include "host/boot/driver.h"

#include <stddef.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/scale.h"

#define RESCUE_SEGMENT 0x0100U /* firmware keeps nothing there that the capture needs */

enum {
    DI = 7,
    R11 = 11,
};

static void put(const struct driver *driver, size_t offset, const void *bytes, size_t size)
{
    if (pwrite(driver->guest->ram_file, bytes, size, (off_t)(driver->address + offset)) < 0)
        remark("cannot write to the guest's memory");
}

bool driver_is_waiting(const struct processor *processor)
{
    return processor->state.general[R11] == HANDOVER_MAGIC;
}

void driver_meet(struct driver *driver, const struct guest *guest, const struct processor *processor,
                 uint64_t elapsed_ns)
{
    const uint64_t address = processor->state.general[DI];
    if (address >= guest->low_ram_bytes - sizeof(struct handover) || address % _Alignof(struct handover))
        return;
    *driver = (struct driver){guest, address, (const void *)guest_memory(guest, address).next};
    put(driver, offsetof(struct handover, elapsed_ns), &elapsed_ns, sizeof elapsed_ns);
    put(driver, offsetof(struct handover, is_answered), &(bool){true}, sizeof(bool));
}

uint64_t driver_time_ns(const struct driver *driver)
{
    const volatile struct handover *shared = driver->shared;
    const uint64_t hz = shared ? shared->tsc_hz : 0, tsc = hz ? shared->last_tsc : 0;
    return tsc ? scale(tsc - shared->reset_tsc, NS_PER_SECOND, hz) : 0;
}

void driver_ask_to_end(const struct driver *driver, const char *mark, const char *failure)
{
    struct handover ours = {0};
    snprintf(ours.mark, sizeof ours.mark, "%s", mark);
    snprintf(ours.failure, sizeof ours.failure, "%s", failure);
    put(driver, offsetof(struct handover, mark), ours.mark, sizeof ours.mark);
    put(driver, offsetof(struct handover, failure), ours.failure, sizeof ours.failure);
    put(driver, offsetof(struct handover, asks_for_end), &(bool){true}, sizeof(bool));
}

bool driver_rescue(const struct driver *driver, struct gdb *gdb, struct qmp *qmp, struct registers at)
{
    put(driver, offsetof(struct handover, at), &at, sizeof at);
    qmp_send(qmp, "set-action", "{\"reboot\": \"reset\"}", -1);
    qmp_send(qmp, "system_reset", "{}", -1);
    const bool is_reset = qmp_await_event(qmp, "RESET");
    qmp_send(qmp, "set-action", "{\"reboot\": \"shutdown\"}", -1);
    *qmp->shutdown = '\0';
    return is_reset &&
           gdb_write(gdb, 16 * (uint64_t)RESCUE_SEGMENT, (const void *)driver->shared->rescue,
                     RESCUE_BYTES) &&
           gdb_go_to_segment(gdb, RESCUE_SEGMENT) && gdb_resume(gdb);
}
