/* A boot's images, stacks and samples on their way into a capture. The driver and the host each make one. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/unwind/epilogue.h"
#include "lib/wire/write.h"

#define RECORDING_PAGE_BITS  20U
#define SHORTEST_SPAN_NS     100000U /* shorter calls are only summed */
#define DEFAULT_BOOT_HZ      1000U
#define DEFAULT_BOOT_SECONDS 60U

struct boot_frame {
    struct boot_image *image; /* NULL if none holds the address */
    uint64_t address;
    uint32_t caller;
    bool inferred;
};

struct boot_sample {
    uint64_t time_ns;
    uint64_t weight; /* of a PMU event's; one of wall time weighs the time since the one before */
    uint32_t frame, event;
};

#define KNOWN_RULES 4093U

#define MAX_CALLERS 64U

struct known_caller {
    uint64_t ip, sp;
    uint32_t frame;
};

struct known_rule {
    const struct boot_image *image;
    uint64_t address;
    struct return_rule rule;
};

/* Starts out zeroed. Times are since reset. */
struct recording {
    VECTOR(struct boot_image *) images;
    VECTOR(struct boot_frame) frames; /* numbered from 1 */
    VECTOR(struct boot_sample) samples;
    uint64_t began_ns, period_ns;

    uint32_t *frame_table;
    size_t frame_table_size;
    uint8_t *page_has_image; /* a bit each, modulo their number: most words of a stack point at none */
    struct boot_image *recent[256];
    struct known_rule *rules;                 /* KNOWN_RULES of them */
    struct known_caller callers[MAX_CALLERS]; /* of the last sample, outermost first */
    size_t caller_count;
};

/* Takes `name`, from malloc. Images that it overlaps count as unloaded from then on. */
struct boot_image *recording_add_image(struct recording *recording, uint64_t address, uint64_t size,
                                       char *name, uint64_t time_ns);

struct boot_image *recording_image(struct recording *recording, uint64_t address, uint64_t time_ns);

/* The frame's number, which is the same for the same place and callers. */
uint32_t recording_frame(struct recording *recording, struct boot_frame frame);

void recording_free(struct recording *recording);

/* Images, functions, frames and samples, as more of the run of which `earlier` was sent. In send.c. */
void recording_send(struct recording *recording, struct capture_writer *writer,
                    const struct profile *earlier);

/* The record of wall time: an event whose samples cover `covered_ns`. */
void send_wall_time(struct capture_writer *writer, uint64_t covered_ns, uint64_t samples, uint64_t period_ns);

void send_mark(struct capture_writer *writer, const char *name, uint64_t time_ns);

/* Spans are packed against the one before. Nothing else may be written until they are ended. */
struct span_sender {
    struct capture_writer *writer;
    struct span previous;
    bool open;
};

void send_span(struct span_sender *sender, const struct span *span);
void send_spans_end(struct span_sender *sender);
