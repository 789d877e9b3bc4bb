/* The only sockets are socketpair()'s local streams, which are a pipe each way: unix(7). */
#pragma once

#include "app/linux/nodes.h"

/* Its last descriptor has gone. */
void socket_close(struct inode *socket);
