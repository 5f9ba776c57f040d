#include "io/file/huge_pages.h"

#include "core/box.h"
#include "io/file/file.h"

#include <errno.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/statfs.h>

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 // Linux 6.1, which an older C library does not name.
#endif

// Pages share this many locks, so that two workers seldom wait for each other.
enum { LOCKS = 64 };

struct HugePages {
    int file;
    int64_t count;
    atomic_bool ran_out; // No huge page was free, and further tries would compact memory in vain.
    pthread_mutex_t locks[LOCKS]; // Nobody may fill a page in small pieces while it is being made.
    bool is_tried[];
};

// Gives 0 or an errno. MADV_COLLAPSE keeps any bytes that are there, but it needs at least one
// small page to start from.
static int make_page(int file, const Mapping *mapping, int64_t page) {
    int64_t offset = page * HUGE_PAGE_BYTES;
    int code = file_allocate(file, offset + HUGE_PAGE_BYTES - 1, 1);
    if (code != 0)
        return code;
    char *address = mapping->base + (offset - mapping->start);
    return madvise(address, HUGE_PAGE_BYTES, MADV_COLLAPSE) == 0 ? 0 : errno;
}

// A kernel that cannot make them answers EINVAL.
static bool are_offered(int file) {
    struct statfs status;
    if (fstatfs(file, &status) != 0 || status.f_type != TMPFS_MAGIC)
        return false;
    Error ignored = {0};
    Mapping *mapping = mapping_open(file, 0, HUGE_PAGE_BYTES, 1, &ignored);
    if (!mapping)
        return false;
    bool offered = mapping->base && make_page(file, mapping, 0) != EINVAL;
    mapping_leave(mapping, 1);
    return offered;
}

HugePages *huge_open(int file, int64_t bytes) {
    int64_t count = bytes / HUGE_PAGE_BYTES;
    HugePages *huge =
        count > 0 && are_offered(file) ? calloc(1, sizeof *huge + (size_t)count) : NULL;
    if (!huge)
        return NULL;
    huge->file = file;
    huge->count = count;
    for (int i = 0; i < LOCKS; i++)
        huge->locks[i] = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return huge;
}

void huge_close(HugePages *huge) {
    free(huge);
}

void huge_claim(HugePages *huge, const Mapping *mapping, int64_t offset, int64_t bytes) {
    if (!huge || !mapping_holds(mapping, offset, bytes))
        return;
    int64_t end = min_i64(huge->count, divide_up(offset + bytes, HUGE_PAGE_BYTES));
    for (int64_t page = offset / HUGE_PAGE_BYTES; page < end && !huge->ran_out; page++) {
        pthread_mutex_lock(&huge->locks[page % LOCKS]);
        if (!huge->is_tried[page] && make_page(huge->file, mapping, page) == ENOMEM)
            huge->ran_out = true;
        huge->is_tried[page] = true;
        pthread_mutex_unlock(&huge->locks[page % LOCKS]);
    }
}
