/* A session as capture records. The session is stopped. */
#pragma once

#include "lib/wire/write.h"
#include "sampler/session.h"

/* Stacks go out as a tree of frames, each sent once. This remembers the ones sent. */
struct stack_slot {
    uint64_t address;
    uint32_t caller, frame;
};

/* How many slots to make of `bytes`: a power of two. */
size_t dump_slot_count(size_t bytes);

/* Says which other event of `list` this one is worth dividing by, as for IPC. */
void dump_link_ratio(struct event_record *record, const struct event_list *list, unsigned event);

void dump_describe_event(struct bp_session *session, unsigned index, struct event_record *record);

/* Events, regions, stacks and samples. Empties the ring. */
void dump_session(struct bp_session *session, struct capture_writer *writer, unsigned cpu);

/* The last two alone, in this order. Several sessions can share a capture, by sharing `frames_sent`. */
void dump_stacks(struct bp_session *session, struct capture_writer *writer, uint32_t *frames_sent);
void dump_samples(struct bp_session *session, struct capture_writer *writer, unsigned cpu);
