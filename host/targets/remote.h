/* A machine that already runs bareperf.efi, at the end of a cable, a connection or a pipe. */
#pragma once

#include <sys/un.h>

#include "host/targets/target.h"

bool remote_is_named(const char *target);

enum status remote_run(const char *target, struct job *job);

/* The socket of `bareperf serve` is in a folder that only this user can enter. -1 after complaining. */
int remote_served_folder(void);
struct sockaddr_un remote_served_address(int folder);
