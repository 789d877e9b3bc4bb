#include "lib/code/code.h"

#include "lib/base/bits.h"
#include "lib/code/instruction.h"

#define CALL_BYTES   5U
#define LONGEST_CALL 7U /* without prefixes */

static int64_t displacement_at(const uint8_t *bytes)
{
    int32_t distance;
    __builtin_memcpy(&distance, bytes, sizeof distance);
    return distance;
}

static bool is_indirect_call(struct bytes bytes)
{
    struct instruction call;
    return *bytes.next == OPCODE_GROUP && instruction_take(&bytes, 8, &call) && instruction_calls(&call) &&
           !bytes_left(&bytes);
}

struct call_site code_call_before(const struct code *code, uint64_t return_address)
{
    struct call_site site = {0};
    if (!code_holds(code, return_address - 1))
        return site;
    const size_t room = return_address - code->address;
    const uint8_t *end = code->bytes.next + room;
    site.is_direct = room >= CALL_BYTES && *(end - CALL_BYTES) == OPCODE_CALL;
    if (site.is_direct)
        site.target = return_address + (uint64_t)displacement_at(end - sizeof(int32_t));
    for (size_t length = 2; length <= min_u64(LONGEST_CALL, room); length++)
        site.is_indirect |= is_indirect_call(bytes_over(end - length, length));
    return site;
}

static uint32_t hash_calls(struct bytes code, bool (*counts)(int64_t distance, uint8_t next_byte))
{
    const size_t size = bytes_left(&code);
    uint32_t hash = 0;
    for (size_t at = 0; at + CALL_BYTES <= size; at++) {
        if (code.next[at] != OPCODE_CALL)
            continue;
        const int64_t distance = displacement_at(code.next + at + 1);
        const size_t next = at + CALL_BYTES, target = next + (size_t)distance;
        if (target < size && counts(distance, next < size ? code.next[next] : 0))
            hash = (hash * 31 + (uint32_t)at + 1) * 0x9E3779B1U + (uint32_t)target;
    }
    return hash;
}

/* A PE section is padded with zeros that its ELF section lacks. */
static struct bytes without_padding(struct bytes code)
{
    while (bytes_left(&code) && !code.end[-1])
        code.end--;
    return code;
}

/*
 * A pointer with the opcode among its low bytes reads as a short call forwards, and relocation changes it.
 * But then one of its high zeros comes next, and no compiler puts an opcode of 0 after a call.
 */
static bool is_no_pointer(int64_t distance, uint8_t next_byte)
{
    return distance < 0 || (distance && next_byte);
}

/* A 32-bit pointer has no high zeros to tell it by. */
static bool goes_backwards(int64_t distance, uint8_t next_byte)
{
    (void)next_byte;
    return distance < 0;
}

static bool goes_anywhere(int64_t distance, uint8_t next_byte)
{
    (void)next_byte;
    return distance;
}

uint32_t code_fingerprint(struct bytes code)
{
    return hash_calls(without_padding(code), is_no_pointer);
}

uint32_t code_fingerprint_32_bit(struct bytes code)
{
    return hash_calls(without_padding(code), goes_backwards);
}

uint32_t code_fingerprint_version_1(struct bytes code)
{
    return hash_calls(code, goes_anywhere);
}
