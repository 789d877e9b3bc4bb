/* The files that come from the host, and those that go back. */
#pragma once

#include "app/linux/nodes.h"

/* Makes the file system that a run starts with. Says why, if it cannot. */
enum status transfer_in(void);

/* Sends what the program missed. What it wrote is sent too with --out, and otherwise only named. */
void transfer_out(void);

/* The program reads or maps the file. If that still has contents from the host, it is one of its inputs. */
void transfer_note_read(struct inode *node);
