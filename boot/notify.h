/* Being told of things by the firmware. */
#pragma once

#include "boot/uefi.h"

typedef void protocol_visitor(EFI_HANDLE handle, void *interface);

/* Visits every instance of a protocol that there is, and each later one when it is installed. */
void notify_of_protocol(EFI_GUID guid, protocol_visitor *visit);

void notify_of_group(EFI_GUID group, void (*function)(void));
void notify_of_exit(void (*function)(void));
void notify_after(uint64_t nanoseconds, void (*function)(void));

/* Ends all notices but that of the exit. */
void notify_no_more(void);
