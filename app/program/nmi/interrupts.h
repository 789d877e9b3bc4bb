/* The part of the supervisor that runs in an NMI. Context: NMI. */
#pragma once

#include "app/program/supervisor.h"

/* For the session, and for the dispatcher. `context` is that CPU's supervisor. */
nmi_hook supervisor_on_nmi;
nmi_server supervisor_serve_nmi;

/* For the next tick or the deadline, whichever comes first. */
void supervisor_arm_timer(struct supervisor *leader, uint64_t least_ns);

/* Makes the interrupt return as if the program's function had returned, whatever became of its stack. */
void supervisor_leave_program(struct supervisor *supervisor, struct return_frame *frame);
void supervisor_remind(void *context);
