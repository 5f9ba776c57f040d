#include "io/write/window.h"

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

// Reserves more addresses than it needs, and gives back both ends. Doing that cannot fail.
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

Window *window_open(int file, int64_t start, int64_t end, int64_t users, Error *error) {
    Window *window = memory_new(1, sizeof *window, error);
    if (!window)
        return NULL;
    atomic_init(&window->users, users);
    if (end <= start)
        return window;
    window->start = start - start % HUGE_PAGE_BYTES;
    window->end = round_up(end, HUGE_PAGE_BYTES);
    window->base = map_aligned(file, window->start, (size_t)(window->end - window->start));
    return window;
}

void window_leave(Window *window, int64_t users) {
    if (atomic_fetch_sub(&window->users, users) > users)
        return;
    if (window->base)
        (void)munmap(window->base, (size_t)(window->end - window->start)); // Whole: cannot fail.
    free(window);
}

bool window_holds(const Window *window, int64_t offset, int64_t bytes) {
    return window->base && offset >= window->start && offset + bytes <= window->end;
}

static bool advise(const Window *window, int64_t offset, int64_t bytes, int advice) {
    if (!window_holds(window, offset, bytes))
        return false;
    int64_t first = page_start(offset);
    size_t length = (size_t)(offset + bytes - first);
    return madvise(window->base + (first - window->start), length, advice) == 0;
}

char *window_claim(const Window *window, int64_t offset, int64_t bytes) {
    if (!advise(window, offset, bytes, MADV_POPULATE_WRITE))
        return NULL;
    return window->base + (offset - window->start);
}

// Unlike munmap(), this does not stall the other workers' faults.
void window_drop(const Window *window, int64_t offset, int64_t bytes) {
    (void)advise(window, offset, bytes, MADV_DONTNEED); // Else they go with the window.
}
