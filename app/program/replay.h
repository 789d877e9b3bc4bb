/* A program's standard input, kept so that each of several runs gets the same bytes in the same reads. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* While it is zeroed it keeps nothing, and passes the input on. */
struct replay {
    char *bytes;
    size_t size, capacity;
    size_t position; /* of the present run */

    /* Where a read got less than it asked for. They grow down from the end of the same memory. */
    size_t *pauses_end;
    size_t pause_count, next_pause;
    bool has_ended;
};

/* Takes a share of the free memory, until the job ends. */
void replay_open(struct replay *replay);
void replay_rewind(struct replay *replay);

/* Gives back to the host what was fetched and the last run did not use. */
void replay_close(struct replay *replay);

/* As input_read() and input_unread(). Too much input is an interruption, with a complaint. */
long replay_read(struct replay *replay, char *bytes, size_t capacity);
void replay_unread(struct replay *replay, size_t size);
