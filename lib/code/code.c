#include "lib/code/code.h"

#include "lib/base/bits.h"
#include "lib/code/instruction.h"

#define OPCODE_CALL  0xE8U
#define OPCODE_GROUP 0xFFU /* with 2 in ModR/M's reg field, an indirect call */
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
    return *bytes.next == OPCODE_GROUP && instruction_take(&bytes, 8, &call) &&
           bit_field(call.modrm, 5, 3) == 2 && !bytes_left(&bytes);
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

static uint32_t hash_calls(struct bytes code, bool forwards_too)
{
    const size_t size = bytes_left(&code);
    uint32_t hash = 0;
    for (size_t at = 0; at + CALL_BYTES <= size; at++) {
        if (code.next[at] != OPCODE_CALL)
            continue;
        const int64_t distance = displacement_at(code.next + at + 1);
        const size_t target = at + CALL_BYTES + (size_t)distance;
        if ((distance < 0 || (forwards_too && distance)) && target < size)
            hash = (hash * 31 + (uint32_t)at + 1) * 0x9E3779B1U + (uint32_t)target;
    }
    return hash;
}

uint32_t code_fingerprint(struct bytes code)
{
    return hash_calls(code, false);
}

uint32_t code_fingerprint_1(struct bytes code)
{
    return hash_calls(code, true);
}
