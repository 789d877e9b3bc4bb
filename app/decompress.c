#include "app/decompress.h"

#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

uint64_t decompressed_size(struct bytes frame)
{
    return ZSTD_getFrameContentSize(frame.next, bytes_left(&frame));
}

void *decompress_workspace(struct arena *memory)
{
    return arena_take(memory, ZSTD_estimateDCtxSize(), sizeof(uint64_t));
}

/* A dictionary that does not begin with zstd's magic number is taken as a prefix, and none of ours does. */
bool decompress(void *workspace, struct bytes frame, struct bytes prefix, void *contents, size_t size)
{
    ZSTD_DCtx *context = ZSTD_initStaticDCtx(workspace, ZSTD_estimateDCtxSize());
    return ZSTD_decompress_usingDict(context, contents, size, frame.next, bytes_left(&frame), prefix.next,
                                     bytes_left(&prefix)) == size;
}
