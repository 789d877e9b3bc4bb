/* A session's samples, through the encoder into a capture. */
#pragma once

#include "lib/wire/encode.h"
#include "sampler/session.h"

/* Begins an encoder that lives in the memory of `session`, which samples. Other sessions may share it. */
struct encoder *dump_begin_encoder(struct bp_session *session, struct capture_writer *writer);

/* Drains the session into `encoder`, and flushes that. The session may be running, as for session_drain(). */
void dump_samples(struct bp_session *session, struct encoder *encoder, unsigned cpu);

/* The same, where `origin` tells each sample's thread. It is asked in order of time. */
typedef unsigned sample_origin(void *context, uint64_t tsc);
void dump_samples_by(struct bp_session *session, struct encoder *encoder, sample_origin *origin,
                     void *context);
