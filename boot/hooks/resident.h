/* Everything that bareperf-dxe.efi asks of UEFI. */
#pragma once

#include "arch/x86/paging.h"
#include "lib/object/discover.h"
#include "lib/unwind/send.h"
#include "lib/unwind/stack_floor.h"

#define SHORTEST_SPAN_NS 100000U /* shorter calls are only summed */

/* ---- Memory, in memory.c ---- */

/* Boot-services memory, which the OS gets back. NULL if there is not that much. */
void *resident_allocate(size_t size);
void resident_free(void *memory, size_t size);

/* bareperf-dxe.efi, as it is loaded. */
struct bytes resident_own_image(void);

/* The stack that boot services run on. */
struct stack resident_stack(void);

/* Notes which memory the boot loaders hold. It allocates nothing from the firmware, so a map key stays valid.
 */
void resident_survey_memory(void);

/* The boot loaders' memory, as resident_survey_memory() last found it. */
extern const struct memory resident_memory;

/* ---- Images, in images.c ---- */

/* From now on `into` learns of every image. */
void images_watch(struct image_map *into, const char *name_of_loader);

/* The image that a handle stands for; NULL if it is none. */
struct boot_image *images_of_handle(void *handle);

/* Ends an image's life if its handle is gone. */
void images_check_unloaded(void *handle, struct boot_image *image);

/* The same for all, as the hooks miss the core's own unloads and freed memory may be unmapped. */
void images_check_all(void);

/* Keeps a PE file that someone has read, for its name and its symbols. */
void images_see_file(const char *name, const void *bytes, size_t size);

/* After a survey: adds the image around `address` that a boot loader has loaded by itself, if that is so. */
void images_discover(uint64_t address, uint64_t time_ns);

/* ---- The timeline, in timeline.c and services.c ---- */

extern struct stack_floor resident_floor;

struct ending {
    const char *mark;
    const char *failure; /* NULL if the boot got to where it was going */
    struct registers at; /* where it failed; all 0 if the last samples show that */
};

struct timeline_owner {
    unsigned count_count;
    void (*read_counts)(uint64_t counts[SPAN_MAX_COUNTS]);

    const char *loader_name; /* NULL if no loader's start and return matter */
    void (*loader_starts)(void);
    bool until_ready_to_boot;
    uint64_t limit_ns; /* from now */

    /* While paused, no NMI of ours may arrive. */
    void (*pause)(bool paused);

    /* Called once, with interrupts off. It may not call the firmware, which may be gone. */
    void (*finish)(const struct ending *ending);
};

/* False if another copy of the driver is at work. */
bool timeline_is_free(void);

/* `owner` must last. */
void timeline_begin(const struct timeline_owner *owner);
void timeline_mark(const char *name);

/* Ends the profile with no call to the firmware. Interrupts must be off. */
void timeline_abandon(const struct ending *ending);

/* Ends the spans that are still open. */
void timeline_close(void);

/* Calls images_discover() for the caller of each span. */
void timeline_discover_images(void);

void timeline_send_marks(struct encoder *encoder);
void timeline_send_spans(struct boot_sender *sender);

uint64_t nanoseconds_of(uint64_t ticks);
