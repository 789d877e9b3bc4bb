/* Passing our standard input to a program over the serial line. app/serial_input.c is the other end. */
#pragma once

#include "lib/job/link.h"

/* `to_target` is a socket, or non-blocking. */
struct serial_input *serial_input_open(int to_target);

/* For each link message from the target. */
void serial_input_hear(struct serial_input *input, const struct link_message *message);

/* Reads what the program has asked for, and sends what is due. Never waits. Call it every few milliseconds.
 */
void serial_input_attend(struct serial_input *input);

void serial_input_close(struct serial_input *input);
