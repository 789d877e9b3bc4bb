/* Reading the host's messages during a transfer, whether of a job or of a program's input. */
#pragma once

#include "lib/job/link.h"

enum serial_event {
    SERIAL_MESSAGE,
    SERIAL_PROBE,     /* a new host is there */
    SERIAL_INTERRUPT, /* Ctrl-C */
    SERIAL_ENTER,     /* an empty line, which only a person sends */
};

/* Waits for one of those. It skips damaged lines, and transmits nothing. */
enum serial_event serial_receive(struct link_message *message);

/*
 * On a slow line, repeated polls may be queued behind the one that completes a transfer. They would interrupt
 * the program, so this discards them. Returns false if a probe or Ctrl-C was among them, and `event` says
 * which.
 */
bool serial_discard_polls(enum serial_event *event);
