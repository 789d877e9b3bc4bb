/*
 * Moving bytes from the host to a target over a serial line that may lose, repeat or reorder messages. This
 * is the logic alone, with no input, output or clock.
 *
 * The host sends a burst of parts and then a poll, and the target transmits only to answer a poll. So it
 * never transmits while parts arrive, which would overrun the FIFO that it polls. The answer says which parts
 * it has, and the next burst begins with the missing ones.
 */
#pragma once

#include "lib/job/link.h"

#define TRANSFER_MAX_WINDOW 256U

/* The parts that have arrived. */
struct part_set {
    uint64_t first_missing;
    bool has[TRANSFER_MAX_WINDOW]; /* for the parts from there on, by their number modulo its size */
};

/* Starts out zeroed, but for the first three. */
struct transfer_receiver {
    uint64_t id, size;
    uint8_t *bytes;
    struct part_set parts;
};

/* Ignores any message that is not a part of this transfer. */
void transfer_receive(struct transfer_receiver *receiver, const struct link_message *message);

bool transfer_is_received(const struct transfer_receiver *receiver);

/* The LINK_RECEIVED that answers `poll`. */
struct link_message transfer_answer(const struct transfer_receiver *receiver,
                                    const struct link_message *poll);

struct transfer_sender {
    uint64_t id, size;
    const uint8_t *bytes;
    enum link_type poll_type;
    struct part_set acknowledged;

    uint64_t window;      /* the most parts in a burst */
    uint64_t ms_per_part; /* in the last round that could be timed; 0 before that */
    uint64_t polls;       /* sent so far, which numbers them */
    uint64_t most_parts;  /* that were ever acknowledged. A target that restarts forgets some */
    unsigned fruitless_rounds;

    /* One burst, and the polls that follow it until one is answered. */
    struct transfer_round {
        uint64_t began_ms, next_part, parts_sent;
        uint64_t first_poll; /* 0 during the burst */
        uint64_t poll_due_ms;
    } round;
};

/* `bytes` must outlast the sender. */
struct transfer_sender transfer_begin(enum link_type poll_type, uint64_t id, const uint8_t *bytes,
                                      size_t size, uint64_t now_ms);

/* False if there is nothing to send at present. */
bool transfer_next(struct transfer_sender *sender, uint64_t now_ms, struct link_message *message);

/* Ignores any message that does not answer a poll of the present round. */
void transfer_hear(struct transfer_sender *sender, uint64_t now_ms, const struct link_message *message);

/* How many of the bytes the target has, to within a part. */
uint64_t transfer_progress(const struct transfer_sender *sender);

bool transfer_is_sent(const struct transfer_sender *sender);

/* The target has stopped answering, or no part gets through. */
bool transfer_has_failed(const struct transfer_sender *sender, uint64_t now_ms);
