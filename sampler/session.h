/*
 * What bareperf's own commands need of a session, beyond include/bareperf.h. As there, a call that fails
 * returns a status and leaves its message in bp_error().
 */
#pragma once

#include "arch/x86/core/direct_nmi.h"
#include "pmu/driver/claim.h"
#include "sampler/sample.h"

/* ---- Describing it. The pointers last as long as the session ---- */

const struct pmu *session_pmu(const struct bp_session *session);
const struct claim *session_claim(const struct bp_session *session);
const struct event_list *session_events(const struct bp_session *session);
const struct schedule *session_schedule(const struct bp_session *session);

/* Whether cpu-clock is among the sampled events. */
bool session_samples_clock(const struct bp_session *session);

/* An event's count, times and numbers of samples. The session is stopped. */
void session_describe_event(const struct bp_session *session, unsigned index, struct event_record *record);

/* ---- Setting it up, before the first start ---- */

/* As bp_add(), for events that are encoded already. Each becomes a group of its own. */
enum bp_status session_add_encoded(struct bp_session *session, const struct event *events, unsigned count);

/* Which pass of the schedule goes on the counters first. Without ticks it stays there. */
void session_choose_pass(struct bp_session *session, unsigned pass);

/*
 * Claims the counters and calibrates, as the first bp_start() otherwise does. A caller that starts and stops
 * through code of its own passes `window`, which runs that code with nothing in between, so that its cost is
 * subtracted too. Otherwise `window` is NULL.
 */
enum bp_status session_prepare(struct bp_session *session, void (*window)(void *), void *context);

/* ---- While it runs. Context: any, NMI included ---- */

bool session_is_running(const struct bp_session *session);

/* bp_nmi(), in the form that an entry stub can call. */
struct direct_nmi *session_direct_nmi(struct bp_session *session);

/* Runs `work` with the counters stopped. All callers share this code, so one calibration fits them all. */
void session_pause(struct bp_session *session, void *argument, void (*work)(struct bp_session *, void *));

/* `sample` and what it points to are valid only during the call. */
typedef void sample_sink(void *context, const struct sample *sample);

/*
 * Removes the waiting samples and gives them to `sink`, oldest first. The session may be running, and its
 * NMIs and ticks may interrupt this anywhere. Samples that arrive meanwhile wait for the next drain, so it
 * ends however slow the sink is. A drain must not interrupt a tick or another drain.
 */
void session_drain(struct bp_session *session, sample_sink *sink, void *context);
