/*
 * A compatibility support module runs legacy option ROMs in real mode, where an NMI of ours would be fatal.
 * Around each such call it switches the 8259's mode: Intel's Compatibility Support Module Specification,
 * EFI_LEGACY_8259_PROTOCOL.
 */
#include "boot/hooks/notify.h"
#include "boot/hooks/timeline.h"

#define LEGACY_MODE 0U

struct legacy_8259 {
    void *set_vector_base, *get_mask, *set_mask;
    EFI_STATUS(EFIAPI *set_mode)(struct legacy_8259 *self, unsigned mode, UINT16 *mask, UINT16 *edge_level);
};

static EFI_STATUS(EFIAPI *firmware_set_mode)(struct legacy_8259 *self, unsigned mode, UINT16 *mask,
                                             UINT16 *edge_level);

static EFIAPI EFI_STATUS set_mode(struct legacy_8259 *self, unsigned mode, UINT16 *mask, UINT16 *edge_level)
{
    static bool is_paused, has_marked;
    if (timeline_running && mode == LEGACY_MODE && !is_paused) {
        if (!has_marked)
            timeline_mark("calls into the CSM are not sampled");
        is_paused = has_marked = true;
        timeline_owner->pause(true);
    }
    const EFI_STATUS status = firmware_set_mode(self, mode, mask, edge_level);
    if (timeline_running && mode != LEGACY_MODE && is_paused) {
        is_paused = false;
        timeline_owner->pause(false);
    }
    return status;
}

static void on_8259(EFI_HANDLE handle, void *interface)
{
    struct legacy_8259 *controller = interface;
    (void)handle;
    if (firmware_set_mode)
        return;
    firmware_set_mode = controller->set_mode;
    controller->set_mode = set_mode;
}

void csm_watch(void)
{
    notify_of_protocol(
        (EFI_GUID){0x38321DBA, 0x4FE0, 0x4E17, {0x8A, 0xEC, 0x41, 0x30, 0x55, 0xEA, 0xED, 0xC1}}, on_8259);
}
