/* Who is charged for a boot's time, and its phases. Reports and `diff` share this. */
#pragma once

#include "lib/profile/profile.h"

/* By frame. Both arrays are from malloc. */
struct askers {
    const struct image **image; /* that the frame lies in; may be NULL */
    uint32_t *frame;            /* the innermost of its stack in the module that is charged; 0 if none */
};

struct askers askers_find(const struct profile *profile);
void askers_free(struct askers *askers);

/* The module that is charged for a frame. */
const char *askers_module(const struct askers *askers, uint32_t frame);

/* The samples of wall time on the boot processor. */
const struct profile_event *boot_processor_time(const struct profile *profile);

/* The module that a LoadImage, StartImage, Supported or Start is of; else NULL. */
const char *span_module(const struct profile *profile, const struct span *span);

/* The device of a Start; else empty. */
const char *span_device(const struct span *span);

struct blame {
    const char *module;
    uint64_t ns, by_cause[CAUSE_KINDS]; /* of the samples that it is charged for */
    uint64_t by_call[SPAN_START + 1];   /* with all that those calls did */
    uint64_t sampled_entry_ns;          /* for an entry point that was not timed */
};

typedef VECTOR(struct blame) blames;

/* The most first. */
blames blame_modules(const struct profile *profile);

/* Whether the time from this mark on is a row of its own. With the firmware's phases known, only those are.
 */
bool mark_begins_phase(const struct profile *profile, const struct mark *mark);

/* When the phase that `mark` begins ends. */
uint64_t phase_end(const struct profile *profile, const struct mark *mark);
