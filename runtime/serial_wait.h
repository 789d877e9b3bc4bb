/* Waiting for the UART with the CPU halted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct serial_wait {
    bool halts;
    uint64_t saved_route; /* the UART's I/O APIC entry */
};

/* Finds out whether the UART's interrupt reaches this CPU. Until it has been seen to, a wait polls. */
void serial_wait_test_interrupt(void);

/* From the beginning to the end, the UART's input is the caller's, and raises no NMI. */
struct serial_wait serial_wait_begin(void);
void serial_wait_end(const struct serial_wait *wait);

/* Halts before it looks, so it runs the same instructions whether the byte is early or late. */
uint8_t serial_wait_byte(const struct serial_wait *wait);
