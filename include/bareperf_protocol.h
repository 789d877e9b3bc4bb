/* The UEFI protocol through which firmware code adds regions and marks of its own to a boot's timeline. */
#pragma once

/* clang-format off */
#define BAREPERF_PROTOCOL_GUID {0x7C1F3B92, 0x54D8, 0x4A6E, {0xB0, 0x37, 0x9E, 0x25, 0x6C, 0x81, 0xF4, 0x0D}}
/* clang-format on */

#ifdef _MSC_VER
#define BAREPERF_CALL
#else
#define BAREPERF_CALL __attribute__((ms_abi))
#endif

/* For the boot processor, at any TPL. Names are ASCII, and are copied. */
struct bareperf_protocol {
    void *(BAREPERF_CALL *begin)(const char *name);
    void(BAREPERF_CALL *end)(void *region); /* takes what begin() returned, even NULL */
    void(BAREPERF_CALL *mark)(const char *name);
};
