/* Does before memory what a board's PEI does: a call that no NMI may interrupt, and then seconds of work. */
#include <stddef.h>

#include "pei/services.h"

#define TICKS_A_MS UINT64_C(1000000) /* under qemu-vpmu */

static void spin(uint64_t milliseconds)
{
    for (const uint64_t end = __builtin_ia32_rdtsc() + milliseconds * TICKS_A_MS;
         __builtin_ia32_rdtsc() < end;)
        for (volatile unsigned i = 0; i < 100; i++)
            continue;
}

struct __attribute__((packed)) table_pointer {
    uint16_t limit;
    const pei_handle *base;
};

uintptr_t PEIAPI pei_main(void *file, pei_handle pei)
{
    static const struct guid guid = BAREPERF_PPI_GUID;
    const struct table_pointer none = {0};
    struct table_pointer idt;
    struct bareperf_ppi *ppi;
    (void)file;
    __asm__ volatile("sidt %0" : "=m"(idt));
    if (idt.base[-1] != pei || (*pei)->locate_ppi(pei, &guid, 0, NULL, (void **)&ppi) != PEI_SUCCESS)
        return PEI_UNSUPPORTED;

    ppi->pause(pei, "FspMemoryInit");
    __asm__ volatile("lidt %0" : : "m"(none));
    spin(100);
    __asm__ volatile("lidt %0" : : "m"(idt));
    ppi->resume(pei);
    spin(3000);
    return PEI_SUCCESS;
}
