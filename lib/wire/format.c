#include "lib/wire/format.h"

#include "lib/base/bits.h"
#include "lib/base/slice.h"

const char capture_alphabet[65] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

#define CRC_BIT(crc)  ((crc) >> 1 ^ ((crc)&1 ? UINT32_C(0xEDB88320) : 0))
#define CRC_NIBBLE(n) CRC_BIT(CRC_BIT(CRC_BIT(CRC_BIT(UINT32_C(n)))))

uint32_t capture_crc(const uint8_t *bytes, size_t size)
{
    static const uint32_t by_nibble[16] = {
        CRC_NIBBLE(0),  CRC_NIBBLE(1),  CRC_NIBBLE(2),  CRC_NIBBLE(3),  CRC_NIBBLE(4),  CRC_NIBBLE(5),
        CRC_NIBBLE(6),  CRC_NIBBLE(7),  CRC_NIBBLE(8),  CRC_NIBBLE(9),  CRC_NIBBLE(10), CRC_NIBBLE(11),
        CRC_NIBBLE(12), CRC_NIBBLE(13), CRC_NIBBLE(14), CRC_NIBBLE(15),
    };
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        crc = crc >> 4 ^ by_nibble[crc & 0xF];
        crc = crc >> 4 ^ by_nibble[crc & 0xF];
    }
    return ~crc;
}

static bool is_among(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (slice_is(slice_of(name), names[i]))
            return true;
    return false;
}

bool is_phase_name(const char *name)
{
    static const char *const names[] = {"SEC", "PEI", "DXE", MARK_BDS, MARK_LOADER};
    return is_among(name, names, LENGTH(names));
}

bool mark_is_the_profilers(const char *name)
{
    static const char *const names[] = {"EndOfDxe", "ReadyToBoot", "ExitBootServices", "loader returned"};
    return is_phase_name(name) || is_among(name, names, LENGTH(names));
}
