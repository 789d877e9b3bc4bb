/* Intel SDM vol. 2A, "ModR/M and SIB Bytes" and "REX Prefixes". */
#include "lib/waits/operands.h"

#include "lib/base/bits.h"

static uint64_t cut_to(uint64_t bits, unsigned size)
{
    return bits & low_bits(8 * size);
}

struct operand operand_reg(const struct step *step, unsigned size)
{
    return in_register((step->instruction.modrm >> 3 & 7) | (step->instruction.rex & REX_R ? 8 : 0), size);
}

static void add_register(struct step *step, struct value *address, unsigned number, unsigned shift)
{
    const struct emulator *emulator = step->emulator;
    address->bits += emulator->state.general[number] << shift;
    address->is_known &= emulator->known_bytes[number] >= emulator->world->word_size;
    step->address_registers |= 1U << number;
}

struct operand operand_rm(struct step *step, unsigned size)
{
    const struct instruction *instruction = &step->instruction;
    const unsigned mod = instruction->modrm >> 6, rm = instruction->modrm & 7;
    const unsigned high = instruction->rex & REX_B ? 8 : 0, word_size = step->emulator->world->word_size;
    if (mod == 3)
        return in_register(rm | high, size);

    const bool has_sib = rm == REGISTER_SP;
    const unsigned base = has_sib ? instruction->sib & 7 : rm;
    const unsigned index = (instruction->sib >> 3 & 7) | (instruction->rex & REX_X ? 8 : 0);
    struct value address = {(uint64_t)instruction->displacement, !instruction->moves_address};
    if (has_sib && index != REGISTER_SP)
        add_register(step, &address, index, instruction->sib >> 6);
    if (mod || base != REGISTER_BP)
        add_register(step, &address, base | high, 0);
    else if (!has_sib && word_size == 8)
        address.bits += step->emulator->state.ip;
    address.bits = cut_to(address.bits, word_size);
    return in_memory(address, size);
}

bool operand_touch_device(struct step *step, struct access access)
{
    const struct world *world = step->emulator->world;
    const enum device_kind kind = world->device(world->context, &access);
    if (kind != DEVICE_NONE && step->effect.kind == EFFECT_NONE) {
        step->effect.kind = kind == DEVICE_CLOCK ? EFFECT_CLOCK : EFFECT_DEVICE;
        step->effect.access = access;
    }
    return kind != DEVICE_NONE;
}

static struct value read_memory(struct step *step, uint64_t address, unsigned size)
{
    const struct world *world = step->emulator->world;
    for (const struct store *store = world->stores + step->emulator->store_count; store-- > world->stores;) {
        const uint64_t offset = address - store->address;
        if (offset < store->size && offset + size <= store->size)
            return (struct value){cut_to(store->value >> 8 * offset, size), store->is_known};
        if (offset < store->size || store->address - address < size)
            return (struct value){0};
    }
    struct bytes memory = world->memory(world->context, address);
    if (bytes_left(&memory) >= size)
        return known(bytes_fixed(&memory, size));
    /* To guess at anything but a device's answer would open ways that the code cannot take. */
    step->effect.is_last |= !operand_touch_device(step, (struct access){SPACE_MEMORY, false, address});
    return (struct value){0};
}

static void write_memory(struct step *step, struct store store)
{
    struct emulator *emulator = step->emulator;
    struct world *world = emulator->world;
    const struct bytes memory = world->memory(world->context, store.address);
    if (!bytes_left(&memory) &&
        operand_touch_device(step, (struct access){SPACE_MEMORY, true, store.address}))
        return;
    /* A loop writes the same few words again and again. */
    unsigned kept = emulator->own_stores;
    for (unsigned i = kept; i < emulator->store_count; i++)
        if (world->stores[i].address != store.address || world->stores[i].size > store.size)
            world->stores[kept++] = world->stores[i];
    emulator->store_count = kept;
    if (kept < MAX_STORES)
        world->stores[emulator->store_count++] = store;
    else
        step->effect.is_last = true;
}

/* AH, CH, DH or BH. */
static bool is_second_byte(const struct step *step, struct operand operand)
{
    return operand.size == 1 && !step->instruction.rex && operand.number >= REGISTER_SP;
}

struct value operand_read(struct step *step, struct operand operand)
{
    if (operand.is_memory)
        return operand.address.is_known ? read_memory(step, operand.address.bits, operand.size)
                                        : (struct value){0};
    const unsigned offset = is_second_byte(step, operand), number = operand.number - REGISTER_SP * offset;
    return (struct value){cut_to(step->emulator->state.general[number] >> 8 * offset, operand.size),
                          step->emulator->known_bytes[number] >= offset + operand.size};
}

void operand_write(struct step *step, struct operand operand, struct value value)
{
    value.bits = cut_to(value.bits, operand.size);
    if (operand.is_memory) {
        if (operand.address.is_known)
            write_memory(step,
                         (struct store){operand.address.bits, value.bits, operand.size, value.is_known});
        return;
    }
    const unsigned offset = is_second_byte(step, operand), number = operand.number - REGISTER_SP * offset;
    const unsigned written = operand.size == 4 ? 8 : operand.size;
    uint64_t *bits = &step->emulator->state.general[number];
    uint8_t *known_bytes = &step->emulator->known_bytes[number];
    *bits = (*bits & ~(low_bits(8 * written) << 8 * offset)) | value.bits << 8 * offset;
    if (!value.is_known)
        *known_bytes = (uint8_t)min_u64(*known_bytes, offset);
    else if (*known_bytes >= offset)
        *known_bytes = (uint8_t)max_u64(*known_bytes, offset + written);
    step->effect.replaced_its_base |= step->address_registers >> number & 1;
}
