#include "lib/object/image.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/bits.h"
#include "lib/code/instruction.h"

#define OPCODE_LEA         0x8DU
#define OPCODE_MOVABS      0xB8U /* plus the register */
#define REX_PREFIX         0x40U
#define MODRM_REG          0x38U
#define MODRM_RIP_RELATIVE 0x05U
#define CALL_BYTES         5U
#define MOVABS_BYTES       10U
#define LEA_BYTES          6U /* from the opcode on */

bool image_set_pe(struct boot_image *image, const void *bytes, size_t size)
{
    bool is_pe = pe_parse(&image->pe, bytes, size, PE_LOADED, NULL);
    if (!is_pe)
        image->pe = (struct pe){0};
    image->code = pe_at(&image->pe, image->pe.code);
    image->code_start = image->pe.code.address;
    image->word_size = !is_pe || image->pe.machine == PE_MACHINE_X64 ? 8 : 4;
    return is_pe;
}

struct code image_code(const struct boot_image *image)
{
    return (struct code){image->code, image->address + image->code_start, image->word_size};
}

struct bytes image_code_at(const struct boot_image *image, uint64_t address)
{
    const struct code code = image_code(image);
    return code_at(&code, address);
}

/*
 * Finds the next instruction of `length` bytes that begins with `opcode` and ends with a 32-bit displacement
 * into the code. Leaves `*at` just after its opcode.
 */
static bool next_reference(struct bytes code, uint8_t opcode, size_t length, size_t *at, size_t *target)
{
    const size_t size = bytes_left(&code);
    while (*at + length <= size) {
        const uint8_t *found = memchr(code.next + *at, opcode, size - length + 1 - *at);
        if (!found)
            break;
        int32_t distance;
        memcpy(&distance, found + length - sizeof distance, sizeof distance);
        *at = (size_t)(found - code.next) + 1;
        *target = *at - 1 + length + (size_t)(int64_t)distance;
        if (distance && *target < size)
            return true;
    }
    return false;
}

static struct function *add_function(struct boot_image *image, uint64_t offset_in_code)
{
    struct function *function = vector_add(&image->functions);
    function->start = image->code_start + (uint32_t)offset_in_code;
    return function;
}

static void add_if_code(struct boot_image *image, uint64_t offset)
{
    if (offset - image->code_start < bytes_left(&image->code))
        add_function(image, offset - image->code_start);
}

/*
 * This scans for opcode bytes and does not disassemble. False matches are rare, because the displacement that
 * follows must also point into the code.
 */
static void add_references(struct boot_image *image)
{
    const uint8_t *code = image->code.next;
    for (size_t at = 0, target; next_reference(image->code, OPCODE_CALL, CALL_BYTES, &at, &target);)
        add_function(image, target);
    for (size_t at = 0, target; next_reference(image->code, OPCODE_LEA, LEA_BYTES, &at, &target);)
        if (image->word_size == 8 && (code[at] & ~MODRM_REG) == MODRM_RIP_RELATIVE)
            add_function(image, target);

    /* GRUB's large code model loads each callee's address with MOVABS, and calls through the register. */
    for (size_t at = 0; at + MOVABS_BYTES <= min_u64(bytes_left(&image->code), BIT64(18)); at++)
        if ((code[at] & ~REX_B) == (REX_PREFIX | REX_W) && (code[at + 1] & ~7U) == OPCODE_MOVABS)
            add_if_code(image, bytes_field(image->code, at + 2, 8) - image->address);

    /* Tables of function pointers, such as protocols. The limit skips a kernel's megabytes of payload. */
    for (size_t at = 0; at + 8 <= min_u64(image->pe.size, BIT64(20)); at += image->word_size) {
        uint64_t word;
        memcpy(&word, image->pe.bytes + at, sizeof word);
        add_if_code(image, (image->word_size == 8 ? word : (uint32_t)word) - image->address);
    }
    add_if_code(image, image->pe.entry);
}

static int by_start(const void *left, const void *right)
{
    const struct function *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return a->name && b->name ? strcmp(a->name, b->name) : !a->name - !b->name;
}

/* If the image has symbols, only they start functions. */
static void find_functions(struct boot_image *image)
{
    struct symbols symbols = image->file ? pe_symbols(image->file) : (struct symbols){0};
    for (size_t i = 0; i < symbols.count; i++)
        add_function(image, symbols.items[i].address - image->code_start)->name = symbols.items[i].name;
    free(symbols.items);
    add_function(image, 0);
    if (!symbols.count)
        add_references(image);

    struct function *all = image->functions.items, *last = all;
    qsort(all, image->functions.count, sizeof *all, by_start);
    for (const struct function *next = all + 1; next < all + image->functions.count; next++) {
        if (next->start == last->start)
            free((char *)next->name);
        else
            *++last = *next;
    }
    image->functions.count = (size_t)(last - all) + 1;
}

struct function *image_function(struct boot_image *image, uint64_t address)
{
    uint64_t offset = address - image->address;
    if (offset - image->code_start >= bytes_left(&image->code))
        return NULL;
    if (!image->functions.count)
        find_functions(image);
    struct function *found = image->functions.items;
    for (size_t count = image->functions.count; count > 1; count -= count / 2)
        if (found[count / 2].start <= offset)
            found += count / 2;
    return found;
}

uint64_t image_function_size(const struct boot_image *image, const struct function *function)
{
    bool is_last = function == &image->functions.items[image->functions.count - 1];
    return (is_last ? image->code_start + bytes_left(&image->code) : function[1].start) - function->start;
}

bool image_is_named(const struct boot_image *image, const char *name)
{
    const size_t length =
        image->namesakes ? (size_t)(strrchr(image->name, '#') - image->name) : strlen(image->name);
    return strlen(name) == length && strncasecmp(image->name, name, length) == 0;
}

/* Relocation changes the code's bytes, but not its fingerprint. */
bool image_is_same_file(const struct boot_image *a, const struct boot_image *b)
{
    if (a->size != b->size || !a->pe.bytes || !b->pe.bytes)
        return a->size == b->size;
    if (a->pe.entry != b->pe.entry || a->pe.timestamp != b->pe.timestamp ||
        bytes_left(&a->code) != bytes_left(&b->code))
        return false;
    return a->address == b->address ? memcmp(a->code.next, b->code.next, bytes_left(&a->code)) == 0
                                    : code_fingerprint(a->code) == code_fingerprint(b->code);
}
