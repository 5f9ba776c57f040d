#include "io/file/uncached.h"

#include "core/box.h"
#include "core/clock.h"
#include "core/hash.h"
#include "io/file/disk.h"
#include "io/file/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    BOUNCE_BYTES = 1 << 20,
    // Some disks take any multiple of 4 as an address, but then fail where they must split a
    // request.
    LEAST_ALIGNMENT = 512,
    PROBES = 3
};

// Linux says what a file demands from version 6.1. Before that, whole pages are safe.
static DiskAlignment stated_alignment(const struct statx *status, int64_t page) {
#ifdef STATX_DIOALIGN
    if (status->stx_mask & STATX_DIOALIGN)
        return (DiskAlignment){max_i64(status->stx_dio_mem_align, LEAST_ALIGNMENT),
                               status->stx_dio_offset_align, page};
#endif
    (void)status;
    return (DiskAlignment){page, page, page};
}

DiskAlignment uncached_alignment(int descriptor) {
    unsigned wanted = STATX_BASIC_STATS;
#ifdef STATX_DIOALIGN
    wanted |= STATX_DIOALIGN;
#endif
    struct statx status;
    if (!disk_suits_direct_io(descriptor) ||
        statx(descriptor, "", AT_EMPTY_PATH, wanted, &status) != 0)
        return (DiskAlignment){0};
    int64_t page = max_i64(sysconf(_SC_PAGESIZE), status.stx_blksize);
    DiskAlignment alignment = stated_alignment(&status, page);
    bool is_usable = alignment.sector > 0 && page % alignment.sector == 0 &&
                     page % alignment.address == 0 && BOUNCE_BYTES % page == 0;
    return is_usable ? alignment : (DiskAlignment){0};
}

static long blocks_read_by_thread(void) {
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_inblock : 0;
}

// cachestat() and mincore() would do, but they answer only a user who may write to the file. So
// this reads without waiting. That also succeeds if the disk is quick enough, but then it is on
// record.
static bool page_is_missing(int descriptor, int64_t offset) {
    char byte;
    struct iovec one_byte = {&byte, 1};
    long blocks_before = blocks_read_by_thread();
    if (preadv2(descriptor, &one_byte, 1, offset, RWF_NOWAIT) < 0)
        return errno == EAGAIN;
    return blocks_read_by_thread() > blocks_before;
}

// Asking for a missing page makes the kernel fetch it. So the pages are drawn anew each time, or
// else a second run would find just these few in the cache and be misled.
bool uncached_is_cold(int descriptor, int64_t offset, int64_t bytes) {
    double now = clock_seconds();
    uint64_t draw = hash_add(HASH_START, &now, sizeof now);
    int64_t share = divide_up(bytes, PROBES);
    int missing = 0;
    for (int i = 0; i < PROBES; i++) {
        draw = hash_word(draw, (uint64_t)offset);
        int64_t within = min_i64(i * share + (int64_t)(draw % (uint64_t)share), bytes - 1);
        missing += page_is_missing(descriptor, offset + within);
    }
    return missing > PROBES / 2;
}

// O_DIRECT belongs to an open file and not to a call, so the file is opened again. Going through
// /proc finds the same file even if its name has been given to another.
UncachedFile uncached_open(int descriptor, int access, DiskAlignment alignment, const char *path) {
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return (UncachedFile){descriptor, open(link, access | O_DIRECT | O_CLOEXEC), alignment, path,
                          NULL};
}

// A write has reached the disk, or failed, by the time that it returns, so closing has no news.
static void close_direct(UncachedFile *file) {
    if (file->direct >= 0)
        (void)close(file->direct);
    file->direct = -1;
}

void uncached_close(UncachedFile *file) {
    close_direct(file);
    free(file->bounce);
}

static bool has_bounce(UncachedFile *file) {
    if (!file->bounce)
        file->bounce = aligned_alloc((size_t)file->alignment.page, BOUNCE_BYTES);
    return file->bounce != NULL;
}

static bool is_aligned(const UncachedFile *file, const char *data) {
    return (uintptr_t)data % (uintptr_t)file->alignment.address == 0;
}

// Reads the first part of a range with one request, and returns its length, or 0 after a failure.
static int64_t read_some(UncachedFile *file, char *data, int64_t bytes, int64_t offset) {
    int64_t sector = file->alignment.sector, before = offset % sector;
    if (before == 0 && bytes >= sector && is_aligned(file, data))
        return max_i64(0, pread(file->direct, data, (size_t)(bytes - bytes % sector), offset));
    if (!has_bounce(file))
        return 0;
    size_t wanted = (size_t)min_i64(round_up(before + bytes, sector), BOUNCE_BYTES);
    int64_t got =
        min_i64(bytes, pread(file->direct, file->bounce, wanted, offset - before) - before);
    if (got <= 0)
        return 0;
    memcpy(data, file->bounce + before, (size_t)got);
    return got;
}

bool uncached_read(UncachedFile *file, char *data, int64_t bytes, int64_t offset, Error *error) {
    int64_t done = 0;
    while (done < bytes && file->direct >= 0) {
        int64_t got = read_some(file, data + done, bytes - done, offset + done);
        if (got == 0)
            close_direct(file);
        done += got;
    }
    return transfer_read(file->cached, data + done, bytes - done, offset + done, file->path, error);
}

// Writes the first part of some whole pages with one request. Returns its length, or 0 unless all
// of that was written.
static int64_t write_some(UncachedFile *file, const char *data, int64_t bytes, int64_t offset) {
    if (!is_aligned(file, data)) {
        if (!has_bounce(file))
            return 0;
        bytes = min_i64(bytes, BOUNCE_BYTES);
        data = memcpy(file->bounce, data, (size_t)bytes);
    }
    return pwrite(file->direct, data, (size_t)bytes, offset) == bytes ? bytes : 0;
}

bool uncached_write(UncachedFile *file, const char *data, int64_t bytes, int64_t offset,
                    Error *error) {
    int64_t page = file->alignment.page;
    int64_t head = min_i64(bytes, round_up(offset, page) - offset), done = head;
    int64_t pages_end = bytes - (bytes - head) % page;
    while (done < pages_end && file->direct >= 0) {
        int64_t put = write_some(file, data + done, pages_end - done, offset + done);
        if (put == 0)
            close_direct(file);
        done += put;
    }
    return transfer_write(file->cached, data, head, offset, file->path, error) &&
           transfer_write(file->cached, data + done, bytes - done, offset + done, file->path,
                          error);
}
