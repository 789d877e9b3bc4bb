/* What the commands that use the PMU share. */
#pragma once

#include "app/run.h"
#include "lib/settings.h"
#include "sampler/session.h"

/* With `extra_bytes` beyond the least. Abandons the job if memory is short. Give it back with
 * measure_close(). */
struct bp_session *measure_open(const struct cpu *cpu, size_t extra_bytes);
void measure_close(struct bp_session *session);

/* Finds the program, its function and the CPUs that the settings name. The sessions are the caller's to open.
 */
enum status measure_begin_run(struct run *run, struct cpu *cpu, const struct settings *settings);
void measure_end_run(struct run *run);

/* "GenuineIntel-6-5E-3, Skylake, CPU 0" */
void measure_name_processor(const struct pmu *pmu, const struct cpu *cpu, char *text, size_t capacity);

/* Adds one CPU's counts to those of the others. */
void measure_add_event(struct event_record *total, const struct event_record *one, bool is_first);

/* The -e options as one list, from malloc. NULL if there are none. */
char *measure_asked_events(const struct settings *settings);

/* Refuses modelled events where the user did not ask for a model, and warns of events that will count
 * nothing. */
enum status measure_check_events(const struct bp_session *session, const struct settings *settings);

/* Why there is no PMU, and what to do about it. */
void measure_explain_no_pmu(const struct bp_session *session, char *text, size_t capacity);

/* Complains of a failed bp_add() or bp_sample(). */
enum status measure_refuse(const struct bp_session *session, enum bp_status status);

/* Records what was run, on what, and how it ended. */
void measure_record_facts(const struct run *run);

uint64_t measure_deadline(const struct settings *settings);
