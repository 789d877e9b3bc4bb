/* Takes the real header's place on the include path, so that a test can be the device. */
#pragma once

#include <stdint.h>
#include <string.h>

uint8_t port_read8(uint16_t port);
void port_write8(uint16_t port, uint8_t value);
uint8_t mmio_read8(uintptr_t address);
void mmio_write8(uintptr_t address, uint8_t value);
uint32_t mmio_read(uintptr_t address);
void mmio_write(uintptr_t address, uint32_t value);

static inline void copy_words(uint64_t *to, const uint64_t *from, size_t count)
{
    memcpy(to, from, count * sizeof *to);
}
