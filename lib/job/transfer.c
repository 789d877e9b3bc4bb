#include "lib/job/transfer.h"

#include <string.h>

#include "lib/base/bits.h"

#define FIRST_WINDOW         16U   /* enough for most programs */
#define USUAL_MS_PER_PART    60U   /* at 115200 baud */
#define LONG_ROUND_MS        4000U /* longer bursts gain little, and a new host would have to wait one out */
#define FIRST_REPOLL_MS      500U  /* after an answer was due. It then doubles */
#define MAX_REPOLL_DOUBLINGS 3U
#define PATIENCE_MS          30000U
#define FIRST_PATIENCE_MS    100000U /* the speed is unknown, and a first burst takes 90 s at 1200 baud */
#define MAX_FRUITLESS_ROUNDS 20U

static uint64_t parts_in(uint64_t size)
{
    return size / LINK_PART_BYTES + (size % LINK_PART_BYTES != 0);
}

static size_t part_size(uint64_t total, uint64_t offset)
{
    return min_u64(total - offset, LINK_PART_BYTES);
}

static bool is_in_window(const struct part_set *set, uint64_t part)
{
    return part - set->first_missing < TRANSFER_MAX_WINDOW;
}

static bool is_missing(const struct part_set *set, uint64_t part)
{
    return is_in_window(set, part) && !set->has[part % TRANSFER_MAX_WINDOW];
}

static void add_part(struct part_set *set, uint64_t part)
{
    set->has[part % TRANSFER_MAX_WINDOW] = true;
    for (; set->has[set->first_missing % TRANSFER_MAX_WINDOW]; set->first_missing++)
        set->has[set->first_missing % TRANSFER_MAX_WINDOW] = false;
}

static uint64_t count_parts(const struct part_set *set)
{
    uint64_t count = set->first_missing;
    for (unsigned i = 0; i < TRANSFER_MAX_WINDOW; i++)
        count += set->has[i];
    return count;
}

void transfer_receive(struct transfer_receiver *receiver, const struct link_message *message)
{
    const uint64_t part = message->offset / LINK_PART_BYTES;
    if (message->type != LINK_PART || message->id != receiver->id || message->offset >= receiver->size ||
        message->offset % LINK_PART_BYTES || message->size != part_size(receiver->size, message->offset) ||
        !is_missing(&receiver->parts, part))
        return;
    memcpy(receiver->bytes + message->offset, message->bytes, message->size);
    add_part(&receiver->parts, part);
}

bool transfer_is_received(const struct transfer_receiver *receiver)
{
    return receiver->parts.first_missing == parts_in(receiver->size);
}

struct link_message transfer_answer(const struct transfer_receiver *receiver, const struct link_message *poll)
{
    const struct part_set *parts = &receiver->parts;
    struct link_message answer = {
        .type = LINK_RECEIVED, .id = receiver->id, .offset = poll->offset, .total = parts->first_missing};
    for (unsigned i = 0; i < TRANSFER_MAX_WINDOW; i++) {
        if (!is_missing(parts, parts->first_missing + i)) {
            answer.bytes[i / 8] |= (uint8_t)(1U << i % 8);
            answer.size = i / 8 + 1;
        }
    }
    return answer;
}

static struct part_set parts_of_answer(const struct link_message *answer, uint64_t part_count)
{
    struct part_set parts = {.first_missing = min_u64(answer->total, part_count)};
    const uint64_t bits =
        min_u64(min_u64(8 * answer->size, TRANSFER_MAX_WINDOW), part_count - parts.first_missing);
    for (unsigned i = 1; i < bits; i++)
        if (answer->bytes[i / 8] >> i % 8 & 1)
            add_part(&parts, parts.first_missing + i);
    return parts;
}

struct transfer_sender transfer_begin(enum link_type poll_type, uint64_t id, const uint8_t *bytes,
                                      size_t size, uint64_t now_ms)
{
    return (struct transfer_sender){.id = id,
                                    .size = size,
                                    .bytes = bytes,
                                    .poll_type = poll_type,
                                    .window = FIRST_WINDOW,
                                    .round.began_ms = now_ms};
}

static uint64_t expected_round_ms(const struct transfer_sender *sender)
{
    return sender->round.parts_sent * (sender->ms_per_part ? sender->ms_per_part : USUAL_MS_PER_PART);
}

static bool next_part(struct transfer_sender *sender, struct link_message *message)
{
    struct transfer_round *round = &sender->round;
    while (round->parts_sent < sender->window && round->next_part < parts_in(sender->size) &&
           is_in_window(&sender->acknowledged, round->next_part)) {
        const uint64_t part = round->next_part++, offset = part * LINK_PART_BYTES;
        if (!is_missing(&sender->acknowledged, part))
            continue;
        *message = (struct link_message){.type = LINK_PART,
                                         .id = sender->id,
                                         .offset = offset,
                                         .total = sender->size,
                                         .size = part_size(sender->size, offset)};
        memcpy(message->bytes, sender->bytes + offset, message->size);
        round->parts_sent++;
        return true;
    }
    return false;
}

/* Silence may only mean that the burst is still queued for a slow line. So it is the poll that is repeated.
 */
static struct link_message next_poll(struct transfer_sender *sender, uint64_t now_ms)
{
    struct transfer_round *round = &sender->round;
    sender->polls++;
    if (!round->first_poll)
        round->first_poll = sender->polls;
    round->poll_due_ms =
        max_u64(now_ms, round->began_ms + expected_round_ms(sender)) +
        (FIRST_REPOLL_MS << min_u64(sender->polls - round->first_poll, MAX_REPOLL_DOUBLINGS));
    return (struct link_message){
        .type = sender->poll_type, .id = sender->id, .offset = sender->polls, .total = sender->size};
}

bool transfer_next(struct transfer_sender *sender, uint64_t now_ms, struct link_message *message)
{
    if (next_part(sender, message))
        return true;
    if (now_ms < sender->round.poll_due_ms)
        return false;
    *message = next_poll(sender, now_ms);
    return true;
}

/* After a loss, the window is what got through: it may be all that some buffer on the way can hold. */
static void adjust_window(struct transfer_sender *sender, uint64_t parts_gained, uint64_t round_ms)
{
    if (parts_gained < sender->round.parts_sent)
        sender->window = max_u64(parts_gained, 1);
    else if (round_ms < LONG_ROUND_MS)
        sender->window = min_u64(2 * sender->window, TRANSFER_MAX_WINDOW);
}

void transfer_hear(struct transfer_sender *sender, uint64_t now_ms, const struct link_message *message)
{
    const struct transfer_round *round = &sender->round;
    if (message->type != LINK_RECEIVED || message->id != sender->id || !round->first_poll ||
        message->offset < round->first_poll)
        return;
    const uint64_t before = count_parts(&sender->acknowledged), round_ms = now_ms - round->began_ms;
    sender->acknowledged = parts_of_answer(message, parts_in(sender->size));
    const uint64_t after = count_parts(&sender->acknowledged);

    /* A later poll's answer includes the time that we waited for a lost one. */
    if (message->offset == round->first_poll && round->parts_sent)
        sender->ms_per_part = round_ms / round->parts_sent + 1;
    adjust_window(sender, after > before ? after - before : 0, round_ms);
    sender->fruitless_rounds = after > sender->most_parts ? 0 : sender->fruitless_rounds + 1;
    sender->most_parts = max_u64(sender->most_parts, after);
    sender->round =
        (struct transfer_round){.began_ms = now_ms, .next_part = sender->acknowledged.first_missing};
}

uint64_t transfer_progress(const struct transfer_sender *sender)
{
    return min_u64(count_parts(&sender->acknowledged) * LINK_PART_BYTES, sender->size);
}

bool transfer_is_sent(const struct transfer_sender *sender)
{
    return sender->acknowledged.first_missing == parts_in(sender->size);
}

bool transfer_has_failed(const struct transfer_sender *sender, uint64_t now_ms)
{
    const uint64_t patience_ms =
        sender->ms_per_part ? PATIENCE_MS + 2 * expected_round_ms(sender) : FIRST_PATIENCE_MS;
    return sender->fruitless_rounds >= MAX_FRUITLESS_ROUNDS || now_ms - sender->round.began_ms >= patience_ms;
}
