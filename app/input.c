#include "app/input.h"

#include "app/serial_input.h"

long input_read(char *bytes, size_t capacity)
{
    return serial_input_read(bytes, capacity);
}
