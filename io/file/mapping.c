#include "io/file/mapping.h"

#include "core/box.h"
#include "core/memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 // Linux 5.14, which an older C library does not name.
#endif

static int64_t page_start(int64_t offset) {
    return offset - offset % sysconf(_SC_PAGESIZE);
}

// A huge page can be mapped only at an address that is a multiple of its size. To find one, this
// reserves more addresses than it needs, and gives back both ends, which cannot fail.
static char *map_aligned(int file, int64_t offset, size_t bytes) {
    size_t reserved = bytes + HUGE_PAGE_BYTES;
    char *room = mmap(NULL, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return NULL;
    size_t before = HUGE_PAGE_BYTES - (uintptr_t)room % HUGE_PAGE_BYTES;
    char *base = room + before;
    if (mmap(base, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, offset) != base) {
        (void)munmap(room, reserved);
        return NULL;
    }
    (void)munmap(room, before);
    if (before < HUGE_PAGE_BYTES)
        (void)munmap(base + bytes, HUGE_PAGE_BYTES - before);
    return base;
}

Mapping *mapping_open(int file, int64_t start, int64_t end, int64_t users, Error *error) {
    Mapping *mapping = memory_new(1, sizeof *mapping, error);
    if (!mapping)
        return NULL;
    atomic_init(&mapping->users, users);
    if (end <= start)
        return mapping;
    mapping->start = start - start % HUGE_PAGE_BYTES;
    mapping->end = round_up(end, HUGE_PAGE_BYTES);
    mapping->base = map_aligned(file, mapping->start, (size_t)(mapping->end - mapping->start));
    return mapping;
}

void mapping_leave(Mapping *mapping, int64_t users) {
    if (atomic_fetch_sub(&mapping->users, users) > users)
        return;
    if (mapping->base)
        (void)munmap(mapping->base, (size_t)(mapping->end - mapping->start)); // Whole: cannot fail.
    free(mapping);
}

bool mapping_holds(const Mapping *mapping, int64_t offset, int64_t bytes) {
    return mapping->base && offset >= mapping->start && offset + bytes <= mapping->end;
}

static bool advise(const Mapping *mapping, int64_t offset, int64_t bytes, int advice) {
    if (!mapping_holds(mapping, offset, bytes))
        return false;
    int64_t first = page_start(offset);
    size_t length = (size_t)(offset + bytes - first);
    return madvise(mapping->base + (first - mapping->start), length, advice) == 0;
}

char *mapping_claim(const Mapping *mapping, int64_t offset, int64_t bytes) {
    if (!advise(mapping, offset, bytes, MADV_POPULATE_WRITE))
        return NULL;
    return mapping->base + (offset - mapping->start);
}

// Unlike munmap(), this does not stall the other workers' faults.
void mapping_drop(const Mapping *mapping, int64_t offset, int64_t bytes) {
    (void)advise(mapping, offset, bytes,
                 MADV_DONTNEED); // If it fails, the pages leave at munmap().
}
