/* NMIs from the PIT in PEI and early in DXE, in 32-bit or 64-bit mode, for code that has no variables. */
#pragma once

#include "lib/base/pei_record.h"

/* Notes what is to be put back. False if the PIT or the I/O APIC is absent, the timer's pin is in use, or
 * there is no IDT. */
bool early_nmi_open(struct pei_record *record);
void early_nmi_close(const struct pei_record *record);

/* Points the gate of the present IDT at our code where it is now, and starts the timer. */
void early_nmi_start(void);

/* No NMI of ours arrives after this returns. */
void early_nmi_stop(void);

/* Context: NMI. For the next, in about a millisecond. */
void early_nmi_arm(void);

/* Whether the chipset has raised one for an error. */
bool early_nmi_is_error(void);

/* One word that the handler can reach without any memory. It is kept in an MSR. */
uintptr_t early_nmi_context(void);
void early_nmi_set_context(uintptr_t context);

uint64_t early_tsc(void);

/* The owner's. Context: NMI. Returns the address of a handler that is to have the NMI instead, or 0. */
uintptr_t early_nmi_handle(uintptr_t ip);
