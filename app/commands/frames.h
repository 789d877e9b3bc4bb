/* The images and functions that a capture's frames lie in. */
#pragma once

#include "app/program/images.h"
#include "lib/wire/encode.h"

/* Sends the executable's image. Any other, and each function, goes out with the first frame in it, so a
 * capture that is cut short still has its names. */
struct frame_namer *frame_namer_open(struct encoder *encoder, struct code_images *images);
void frame_namer_close(struct frame_namer *namer);
