/* How often to sample: periods, frequencies, throttling, and keeping room in the ring. */
#pragma once

#include "lib/base/random.h"
#include "sampler/session.h"

#define PACE_BATCH       32U     /* samples between two looks at a stream */
#define PACE_MAX_HZ      100000U /* an event's samples a second, beyond which it is throttled */
#define PACE_MAX_SAMPLES 131072U /* in the ring, as all of them must cross a serial line */

/* What the ring keeps free, so that the NMI need not check for room. */
size_t pace_reserve(unsigned streams, bool stacks);

void pace_begin(struct bp_session *session, struct stream *stream);

/* Context: NMI, when the stream's countdown has run out. */
void pace_review(struct bp_session *session, struct stream *stream);

/*
 * Uniform over a whole period's width, around the mean. Then a loop whose length divides the period is hit at
 * a uniformly random place every time, which no narrower jitter achieves.
 */
static inline uint64_t pace_draw(struct bp_session *session, struct stream *stream)
{
    stream->armed = stream->shortest + random_below(&session->random, stream->period);
    return stream->armed;
}

static inline uint64_t pace_draw_by_rule(struct bp_session *session, struct stream *stream)
{
    stream->armed = align_up(pace_draw(session, stream), stream->rule.multiple);
    return stream->armed;
}
