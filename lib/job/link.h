/* Between the host and a target: docs/remote.md. A job's results come back as its capture. */
#pragma once

#include <stdbool.h>

#include "lib/wire/write.h"

/* A job is a few named files, passed through fw_cfg or over the serial line. */
#define FILE_JOB      "opt/org.bareperf/job"
#define FILE_PROGRAM  "opt/org.bareperf/program"
#define FILE_EVENTS   "opt/org.bareperf/events"
#define FILE_SNIPPETS "opt/org.bareperf/snippets"
#define FILE_CONFIG   "opt/org.bareperf/config"
#define FILE_MSRS     "opt/org.bareperf/msrs"

/* On the serial line each is this header, its bytes, and padding to a multiple of the header's size. */
struct link_file {
    char name[56];
    uint64_t size;
};

#define LINK_MARKER        "@bl"
#define LINK_VERSION       1U
#define LINK_MAX_JOB_BYTES (UINT64_C(1) << 28)
#define LINK_PART_BYTES    480U

/* How long a target waits for a line that takes nothing, as an emulated or flow-controlled one may. */
#define LINK_PATIENCE_US 30000000U

/* Single bytes. The probe is ENQ, which runs nothing in a shell and picks nothing in a menu. */
#define LINK_INTERRUPT 0x03U
#define LINK_PROBE     0x05U

/* Of the messages that say how far a long capture has got. */
#define PROGRESS_PREFIX "sending the capture: "

/* The streams of RECORD_OUTPUT beyond a program's two. */
#define STREAM_SVG 3U

enum link_type {
    LINK_READY = 1, /* target: `offset` is its LINK_VERSION */
    LINK_PART,      /* host: `bytes` at `offset` of a job of `total` bytes */
    LINK_RUN,       /* host: the job is whole, and `total` is its CRC */
    LINK_RECEIVED,  /* target: it has the job's first `offset` bytes */
    LINK_STARTED,   /* target: it runs the job now, or has run it before */
    LINK_REFUSED,   /* target: the job does not fit its memory */
    LINK_INPUT,     /* host: answers RECORD_INPUT with `bytes`; none at the end of the input */
};

struct link_message {
    enum link_type type;
    uint64_t job, offset, total;
    size_t size;
    uint8_t bytes[LINK_PART_BYTES];
};

/* As one printable line with a CRC, in the capture's format but under another marker. */
void link_send(const struct link_message *message, byte_sink *sink, void *context);

/* False unless `text` holds a sound one. */
bool link_parse(const char *text, struct link_message *message);
