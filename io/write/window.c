#include "io/write/window.h"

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

Window *window_open(int file, int64_t start, int64_t end, int64_t users, Error *error) {
    Window *window = memory_new(1, sizeof *window, error);
    if (!window)
        return NULL;
    atomic_init(&window->users, users);
    if (end <= start)
        return window;
    window->start = page_start(start);
    window->end = end;
    void *base = mmap(NULL, (size_t)(end - window->start), PROT_READ | PROT_WRITE, MAP_SHARED, file,
                      window->start);
    window->base = base == MAP_FAILED ? NULL : base;
    return window;
}

void window_leave(Window *window, int64_t users) {
    if (atomic_fetch_sub(&window->users, users) > users)
        return;
    if (window->base)
        (void)munmap(window->base, (size_t)(window->end - window->start)); // Whole: cannot fail.
    free(window);
}

static bool advise(const Window *window, int64_t offset, int64_t bytes, int advice) {
    if (!window->base || offset < window->start || offset + bytes > window->end)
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
