/* Between the host and a target: docs/remote.md. A job's results come back as its capture. */
#pragma once

#include <stdbool.h>

#include "lib/wire/write.h"

/* A job is a few named files, passed one by one through fw_cfg, or as one bundle. */
#define FILE_JOB      "opt/org.bareperf/job"
#define FILE_PROGRAM  "opt/org.bareperf/program"
#define FILE_TREE     "opt/org.bareperf/tree" /* in place of that, for a Linux program: lib/job/tree.h */
#define FILE_EVENTS   "opt/org.bareperf/events"
#define FILE_SNIPPETS "opt/org.bareperf/snippets"
#define FILE_CONFIG   "opt/org.bareperf/config"
#define FILE_DOCTOR   "opt/org.bareperf/doctor"
#define FILE_MSRS     "opt/org.bareperf/msrs"

/* In a job's bundle, each is this header, its bytes, and padding to a multiple of the header's size. */
struct link_file {
    char name[56];
    uint64_t size;
};

#define LINK_MARKER          "@bl"
#define LINK_VERSION         2U
#define LINK_MAX_JOB_BYTES   (UINT64_C(1) << 28)
#define LINK_MAX_INPUT_BYTES 65536U /* for one read of a program's */
#define LINK_PART_BYTES      480U

/* How long a target waits if its transmitter is blocked, as an emulated or flow-controlled one may be. */
#define LINK_PATIENCE_US 30000000U

/* Single bytes. The probe is ENQ, which runs nothing in a shell and picks nothing in a menu. */
#define LINK_INTERRUPT 0x03U
#define LINK_PROBE     0x05U

/* Of the messages that say how far a long capture has got. */
#define PROGRESS_PREFIX "sending the capture: "

/* The streams of RECORD_OUTPUT beyond a program's two. */
#define STREAM_SVG  3U
#define STREAM_TREE 4U /* what a Linux program wrote, and what it missed */

/* The messages' layout and LINK_READY's number and `offset` are the same in every version. */
enum link_type {
    LINK_READY =
        1,     /* target: `offset` is its LINK_VERSION, and `bytes` are the IDs of its bases and libraries */
    LINK_PART, /* host: `bytes` at `offset` of a transfer of `total` bytes */
    LINK_RUN,  /* host: poll number `offset`. If all `total` bytes have arrived, run them as a job */
    LINK_RECEIVED, /* target: to poll `offset`. It has the first `total` parts; `bytes` is a bitmap of the
                      next */
    LINK_STARTED,  /* target: it runs the job now, or has run it before */
    LINK_REFUSED,  /* target: the job does not fit its memory */
    LINK_CORRUPT,  /* target: all of the job arrived, but it did not decompress */
    LINK_READ,     /* target: the program wants up to `total` bytes of input, as transfer `id` */
    LINK_DELIVER,  /* host: as LINK_RUN, but the bytes are the program's input */
};

struct link_message {
    enum link_type type;
    uint64_t id; /* of the transfer */
    uint64_t offset, total;
    size_t size;
    uint8_t bytes[LINK_PART_BYTES];
};

/*
 * A base is something that both ends may hold already, so that a job can be compressed against it. A job is
 * sent as one byte with a bit for each base that it uses, and a zstd frame whose prefix is those bases, in
 * this order.
 */
enum link_base {
    LINK_BASE_DEMO,     /* the program in bareperf.efi, which has much of the C library */
    LINK_BASE_LAST_JOB, /* the last bundle that was worth keeping */
    LINK_BASES,
};

/* A target also keeps the libraries of Linux programs, which are then left out of a job. */
#define LINK_MAX_LIBRARIES (LINK_PART_BYTES / sizeof(uint64_t) - LINK_BASES)

#define LINK_MAX_BASE_BYTES (UINT64_C(8) << 20)

/* A smaller bundle is quick to send again, and should not displace a program. */
static inline bool link_is_worth_keeping(size_t size)
{
    return size >= 4096 && size <= LINK_MAX_BASE_BYTES;
}

/* Its size and CRC. The frame's own checksum catches two bases that share an ID. */
uint64_t link_base_id(const void *bytes, size_t size);

/* As one printable line with a CRC, in the capture's format but under another marker. */
void link_send(const struct link_message *message, byte_sink *sink, void *context);

/* False unless `text` holds an undamaged one. */
bool link_parse(const char *text, struct link_message *message);
