/* mmap() and its relatives. */
#include <string.h>

#include "app/linux/access.h"
#include "app/linux/calls.h"
#include "app/linux/descriptors.h"
#include "app/linux/exec.h"
#include "app/linux/memory.h"

#define ALL_PROTECTIONS (PROT_READ | PROT_WRITE | PROT_EXEC)
#define PROT_GROWSDOWN  0x1000000U

enum map_flag {
    MAP_SHARED = 0x1,
    MAP_PRIVATE = 0x2,
    MAP_TYPE = 0xF,
    MAP_FIXED = 0x10,
    MAP_ANONYMOUS = 0x20,
    MAP_32BIT = 0x40,
    MAP_NORESERVE = 0x4000,
    MAP_POPULATE = 0x8000,
    MAP_HUGETLB = 0x40000,
    MAP_FIXED_NOREPLACE = 0x100000,
};

enum {
    MREMAP_MAYMOVE = 1,
    MREMAP_FIXED = 2,
    MADV_DONTNEED = 4,
    MADV_FREE = 8,
    MADV_REMOVE = 9,
    MADV_POPULATE_WRITE = 23,
};

static bool is_range(uintptr_t start, size_t size)
{
    return start % PAGE_BYTES == 0 && size <= SPACE_END && start <= SPACE_END - size;
}

static uintptr_t end_of(uintptr_t start, size_t size)
{
    return start + align_up(size, PAGE_BYTES);
}

static uintptr_t find_room_for(const struct area *area, size_t size)
{
    unsigned level = area->node ? 1 : layout.page_level;
    while (level > 1 && size < level_bytes(level))
        level--;
    return memory_find_room(size, level_bytes(level));
}

static long attach_file(struct area *area, int descriptor)
{
    const struct file *file = descriptor_for_io(descriptor);
    if (!file)
        return -EBADF;
    area->is_read_only = area->is_shared && !file_may(file, W_OK);
    if (!file_may(file, R_OK) || (area->is_read_only && area->protection & PROT_WRITE))
        return -EACCES;
    if (file->node->kind != NODE_FILE)
        return file->node->kind == NODE_ZERO ? 0 : -ENODEV;
    area->node = file->node;
    return 0;
}

static long refuse_fixed(uintptr_t start, uintptr_t end)
{
    if (!process.job->refused_end) {
        process.job->refused_start = start;
        process.job->refused_end = end;
    }
    return -ENOMEM;
}

/* Returns the address, or an error. */
static long place(const struct area *area, uintptr_t hint, size_t size, unsigned flags)
{
    if (flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) {
        if (hint % PAGE_BYTES)
            return -EINVAL;
        if (!is_range(hint, size))
            return -ENOMEM;
        if (!space_allows(&process.space, hint, hint + size))
            return refuse_fixed(hint, hint + size);
        return flags & MAP_FIXED_NOREPLACE && !memory_is_free(hint, hint + size) ? -EEXIST : (long)hint;
    }
    /* The low addresses are ours, and no huge pages are set aside. */
    if (flags & (MAP_32BIT | MAP_HUGETLB))
        return -ENOMEM;
    hint =
        hint || !area->node || area->offset ? align_down(hint, PAGE_BYTES) : exec_earlier_place(area->node);
    if (is_range(hint, size) && memory_is_free(hint, hint + size))
        return (long)hint;
    const uintptr_t found = find_room_for(area, size);
    return found ? (long)found : -ENOMEM;
}

static long sys_mmap(uintptr_t hint, size_t size, unsigned protection, unsigned flags, int descriptor,
                     uint64_t offset)
{
    struct area area = {.offset = offset,
                        .protection = protection & ALL_PROTECTIONS,
                        .is_shared = flags & MAP_SHARED,
                        .is_reservation = (flags & (MAP_NORESERVE | MAP_POPULATE)) == MAP_NORESERVE};
    if (offset % PAGE_BYTES)
        return -EINVAL;
    long result = flags & MAP_ANONYMOUS ? 0 : attach_file(&area, descriptor);
    if (result)
        return result;
    if (!size || !(flags & MAP_TYPE) || (flags & MAP_TYPE) > (MAP_SHARED | MAP_PRIVATE))
        return -EINVAL;
    if (size > SPACE_END || (area.node && offset > INT64_MAX - size))
        return -ENOMEM;
    if ((result = place(&area, hint, align_up(size, PAGE_BYTES), flags)) < 0)
        return result;
    area.start = (uintptr_t)result;
    area.end = end_of(area.start, size);
    if (!memory_map(area))
        return -ENOMEM;
    if (area.node && area.is_shared && !area.is_read_only)
        node_note_change(area.node);
    if (area.node && protection & PROT_EXEC)
        exec_note_code(area.node, area.start, offset);
    return result;
}

static long sys_munmap(uintptr_t start, size_t size)
{
    if (!size || !is_range(start, size))
        return -EINVAL;
    return memory_unmap(start, end_of(start, size)) ? 0 : -ENOMEM;
}

static long check_mapped(uintptr_t start, size_t size)
{
    if (start % PAGE_BYTES)
        return -EINVAL;
    return is_range(start, size) && memory_is_mapped(start, end_of(start, size)) ? 0 : -ENOMEM;
}

static long sys_mprotect(uintptr_t start, size_t size, unsigned protection)
{
    const long error = protection & ~(ALL_PROTECTIONS | PROT_GROWSDOWN) ? -EINVAL : check_mapped(start, size);
    if (error || !size)
        return error;
    const uintptr_t end = end_of(start, size);
    for (const struct area *area = memory_area_from(start); area && area->start < end;
         area = memory_area_from(area->end))
        if (area->is_read_only && protection & PROT_WRITE)
            return -EACCES;
    if (protection & PROT_GROWSDOWN)
        start = memory_area_from(start)->start;
    return memory_protect(start, end, protection & ALL_PROTECTIONS) ? 0 : -ENOMEM;
}

static long resize_in_place(struct area area, uintptr_t start, size_t size, size_t new_size)
{
    if (new_size <= size)
        return new_size == size || memory_unmap(start + new_size, start + size) ? (long)start : -ENOMEM;
    area.offset += start + size - area.start;
    area.start = start + size;
    area.end = start + new_size;
    return memory_is_free(area.start, area.end) && memory_map(area) ? (long)start : -ENOMEM;
}

static long sys_mremap(uintptr_t start, size_t size, size_t new_size, unsigned flags, uintptr_t to)
{
    if (flags & ~(unsigned)(MREMAP_MAYMOVE | MREMAP_FIXED) || flags == MREMAP_FIXED || !size || !new_size ||
        start % PAGE_BYTES || new_size > SPACE_END)
        return -EINVAL;
    const struct area *found = memory_area_from(start);
    if (!found || found->start > start || size > found->end - start)
        return -EFAULT;
    const struct area area = *found;
    size = align_up(size, PAGE_BYTES);
    new_size = align_up(new_size, PAGE_BYTES);

    if (flags & MREMAP_FIXED) {
        if (!is_range(to, new_size) || (to < start + size && start < to + new_size))
            return -EINVAL;
        if (!space_allows(&process.space, to, to + new_size) || !memory_unmap(to, to + new_size) ||
            resize_in_place(area, start, size, min_u64(size, new_size)) < 0)
            return -ENOMEM;
    } else {
        const long result = resize_in_place(area, start, size, new_size);
        if (result >= 0 || new_size < size || !(flags & MREMAP_MAYMOVE))
            return result;
        to = find_room_for(&area, new_size);
    }
    return to && memory_move(start, min_u64(size, new_size), to, new_size) ? (long)to : -ENOMEM;
}

static long sys_madvise(uintptr_t start, size_t size, unsigned advice)
{
    const bool is_known = advice <= MADV_DONTNEED || (advice >= MADV_FREE && advice <= MADV_POPULATE_WRITE);
    const long error = !is_known || advice == MADV_REMOVE ? -EINVAL : check_mapped(start, size);
    if (error || !size || advice != MADV_DONTNEED)
        return error;
    return memory_reset(start, end_of(start, size)) ? 0 : -ENOMEM;
}

/* Nothing is ever swapped out. */
static long sys_mlock(uintptr_t start, size_t size)
{
    return check_mapped(align_down(start, PAGE_BYTES), size > SPACE_END ? size : size + start % PAGE_BYTES);
}

static long sys_mlockall(void)
{
    return 0;
}

static long sys_mincore(uintptr_t start, size_t size, uintptr_t vector)
{
    long error = check_mapped(start, size);
    for (size_t done = 0; !error && done < size; done += PAGE_BYTES) {
        unsigned level;
        const uint8_t is_resident = *space_find(&process.space, start + done, &level) & ENTRY_PRESENT;
        error = user_write(vector++, &is_resident, 1);
    }
    return error;
}

/* With large pages the heap is mapped a whole one ahead, or it would never get any. */
static long sys_brk(uintptr_t end)
{
    const size_t unit = level_bytes(layout.page_level > 1 ? 2 : 1);
    if (end < layout.heap || end > SPACE_END)
        return (long)layout.heap_end;
    const uintptr_t top = align_up(layout.heap_end, unit), new_top = align_up(end, unit);
    const struct area more = {.start = top, .end = new_top, .protection = PROT_READ | PROT_WRITE};
    if (new_top > top ? !memory_is_free(top, new_top) || !memory_map(more)
                      : new_top < top && !memory_unmap(new_top, top))
        return (long)layout.heap_end;
    /* What is given back must be zeros when it is taken again. */
    for (uintptr_t page = align_up(end, PAGE_BYTES); page < min_u64(layout.heap_end, new_top);
         page += PAGE_BYTES) {
        void *bytes = user_span(page, &(size_t){PAGE_BYTES}, true);
        if (bytes)
            memset(bytes, 0, PAGE_BYTES);
    }
    return (long)(layout.heap_end = end);
}

const struct call_entry mapping_calls[] = {
    CALL(mmap),
    CALL(munmap),
    CALL(mprotect),
    CALL(mremap),
    CALL(madvise),
    CALL(mincore),
    CALL(brk),
    CALL(mlock),
    CALL_AS(mlock2, sys_mlock),
    CALL_AS(munlock, sys_mlock),
    CALL(mlockall),
    CALL_AS(munlockall, sys_mlockall),
    CALL_AS(msync, check_mapped),
    {0},
};
