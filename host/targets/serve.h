#pragma once

#include "host/targets/target.h"

/* Keeps a guest running as the target `served`, until a signal comes. */
enum status serve_run(arguments *command, struct job *job, enum target target);
