/* The marks that a stick's job leaves in its log, so that a hang or a reset can be placed afterwards. */
#pragma once

/* Begins the job's part of the log, and says where the last job stopped, if it did. Until then no mark is
 * left. */
void steps_begin(void);

/* Says what comes next, on the screen, the UART and the disk. */
void step_mark(const char *name);
