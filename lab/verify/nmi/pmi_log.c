#include "lab/verify/nmi/pmi_log.h"

_Static_assert(offsetof(struct pmi_log, nmi) == 0, "pmi_log_handle() relies on it");

/* Context: NMI. */
enum bp_nmi pmi_log_handle(struct direct_nmi *self, uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
    struct pmi_log *log = (struct pmi_log *)self;
    enum bp_nmi verdict = bp_nmi(log->session, ip, sp, fp);
    if (verdict == BP_NMI_SERVED) {
        log->count++;
        log->last_ip = ip;
    }
    return verdict;
}
