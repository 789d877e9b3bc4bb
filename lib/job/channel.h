/*
 * The bulk channel: memory that the host shares with a local guest, for a job, its input and output, and its
 * capture. docs/start.md describes it.
 *
 * The guest appends frames to `output`, and the host takes them as they appear. When the guest needs
 * something, it sets `request`, sends CHANNEL_DOORBELL on its UART and halts. The host takes the remaining
 * frames, answers in `input`, clears `request` and `written`, and sends CHANNEL_WAKE. So what the guest
 * executes never depends on how fast the host is, and emulated runs repeat exactly.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The channel is an ivshmem device in this slot of PCI bus 0. The fw_cfg file says that it is ours. */
#define CHANNEL_FW_CFG_FILE "opt/org.bareperf/channel"
#define CHANNEL_PCI_SLOT    0x1DU
#define CHANNEL_BYTES       (UINT32_C(1) << 22)

#define CHANNEL_DOORBELL 0x00U
#define CHANNEL_WAKE     0x06U

/* The stream of what would else go out on the UART. The others are numbered as in RECORD_OUTPUT. */
#define CHANNEL_STREAM_LOG 0U

enum channel_request {
    CHANNEL_NO_REQUEST,
    CHANNEL_WANTS_JOB,   /* the job's next bytes */
    CHANNEL_WANTS_INPUT, /* standard input. The program has asked for `wanted` bytes, and may be given more */
    CHANNEL_WANTS_ROOM,  /* `output` is full */
    CHANNEL_DONE,        /* the job is over. This one gets no answer */
};

/* Followed by its bytes, and padding to a multiple of its own size. */
struct channel_frame {
    uint32_t stream, size;
};

#define CHANNEL_INPUT_BYTES  (CHANNEL_BYTES / 4)
#define CHANNEL_OUTPUT_BYTES (CHANNEL_BYTES / 2)

struct channel_memory {
    /* The host writes these. */
    uint64_t host_id;   /* changes when another host process takes the channel over */
    uint64_t job_bytes; /* offers a job of this size. The guest clears it */
    int64_t unix_time;  /* at the offer */
    bool fixed_date;    /* the guest ignores that, and keeps its firmware's date */
    int64_t input_size; /* 0 at the end of the input, and -1 if the user has interrupted the job */

    /* The guest writes these. */
    uint32_t input_taken;
    uint32_t written; /* the bytes of `output` that hold whole frames */
    uint32_t request; /* an enum channel_request */
    uint32_t wanted;

    _Alignas(64) uint8_t input[CHANNEL_INPUT_BYTES], output[CHANNEL_OUTPUT_BYTES];
};

_Static_assert(sizeof(struct channel_memory) <= CHANNEL_BYTES, "the device is too small");
