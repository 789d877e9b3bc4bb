#include "app/program/replay.h"

#include <string.h>

#include "app/input.h"
#include "runtime/machine.h"

#define SHARE_OF_MEMORY 16U

void replay_open(struct replay *replay)
{
    const size_t capacity =
        align_down((machine.memory.high - machine.memory.low) / SHARE_OF_MEMORY, PAGE_BYTES);
    char *bytes = arena_take(&machine.memory, capacity, PAGE_BYTES);
    *replay = (struct replay){.bytes = bytes, .capacity = capacity, .pauses_end = (void *)(bytes + capacity)};
}

void replay_rewind(struct replay *replay)
{
    replay->position = replay->next_pause = 0;
}

void replay_close(struct replay *replay)
{
    if (replay->bytes)
        input_unread(replay->size - replay->position);
}

static size_t *pause_at(const struct replay *replay, size_t index)
{
    return replay->pauses_end - 1 - index;
}

static long read_kept(struct replay *replay, char *bytes, size_t capacity)
{
    while (replay->next_pause < replay->pause_count &&
           *pause_at(replay, replay->next_pause) <= replay->position)
        replay->next_pause++;
    const size_t end =
        replay->next_pause < replay->pause_count ? *pause_at(replay, replay->next_pause) : replay->size;
    const size_t size = min_u64(capacity, end - replay->position);
    memcpy(bytes, replay->bytes + replay->position, size);
    replay->position += size;
    return (long)size;
}

static bool keep(struct replay *replay, const char *bytes, size_t size, bool pauses)
{
    if (replay->size + size + (replay->pause_count + pauses) * sizeof(size_t) > replay->capacity)
        return false;
    memcpy(replay->bytes + replay->size, bytes, size);
    replay->position = replay->size += size;
    if (pauses)
        *pause_at(replay, replay->pause_count++) = replay->size;
    replay->has_ended = !size;
    return true;
}

long replay_read(struct replay *replay, char *bytes, size_t capacity)
{
    if (replay->position < replay->size || replay->has_ended)
        return read_kept(replay, bytes, capacity);
    const long size = input_read(bytes, capacity);
    if (!replay->bytes || !capacity || size < 0 ||
        keep(replay, bytes, (size_t)size, size && (size_t)size < capacity))
        return size;
    complain("every run must get the same standard input, and there is room to keep only %zu MiB of it%s",
             replay->capacity >> 20, machine_memory_advice());
    return -1;
}

void replay_unread(struct replay *replay, size_t size)
{
    if (replay->bytes)
        replay->position -= min_u64(size, replay->position);
    else
        input_unread(size);
}
