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

// What one read or write holds while it runs.
typedef struct {
    int descriptor; // With O_DIRECT, or negative if the system has refused that.
    DiskAlignment alignment;
    char *bounce; // NULL until it is needed.
} DirectTransfer;

// O_DIRECT belongs to an open file and not to a call, so the file is opened again. Going through
// /proc finds the same file even if its name has been given to another.
static DirectTransfer direct_begin(const UncachedFile *file, int access) {
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file->descriptor);
    return (DirectTransfer){open(link, access | O_DIRECT | O_CLOEXEC), file->alignment, NULL};
}

// A write has reached the disk, or failed, by the time that it returns, so closing has no news.
static void direct_end(DirectTransfer *direct) {
    if (direct->descriptor >= 0)
        (void)close(direct->descriptor);
    free(direct->bounce);
}

static bool has_bounce(DirectTransfer *direct) {
    if (!direct->bounce)
        direct->bounce = aligned_alloc((size_t)direct->alignment.page, BOUNCE_BYTES);
    return direct->bounce != NULL;
}

static bool is_aligned(const DirectTransfer *direct, const char *data) {
    return (uintptr_t)data % (uintptr_t)direct->alignment.address == 0;
}

// Reads the first part of a range with one request, and returns its length, or 0 after a failure.
static int64_t read_some(DirectTransfer *direct, char *data, int64_t bytes, int64_t offset) {
    int64_t sector = direct->alignment.sector, before = offset % sector;
    if (before == 0 && bytes >= sector && is_aligned(direct, data))
        return max_i64(0,
                       pread(direct->descriptor, data, (size_t)(bytes - bytes % sector), offset));
    if (!has_bounce(direct))
        return 0;
    size_t wanted = (size_t)min_i64(round_up(before + bytes, sector), BOUNCE_BYTES);
    int64_t got = pread(direct->descriptor, direct->bounce, wanted, offset - before) - before;
    got = max_i64(0, min_i64(got, bytes));
    memcpy(data, direct->bounce + before, (size_t)got);
    return got;
}

bool uncached_read(const UncachedFile *file, char *data, int64_t bytes, int64_t offset,
                   Error *error) {
    DirectTransfer direct = direct_begin(file, O_RDONLY);
    int64_t done = 0;
    for (bool works = direct.descriptor >= 0; works && done < bytes;) {
        int64_t got = read_some(&direct, data + done, bytes - done, offset + done);
        works = got > 0;
        done += got;
    }
    direct_end(&direct);
    return transfer_read(file->descriptor, data + done, bytes - done, offset + done, file->path,
                         error);
}

// Writes the first part of some whole pages with one request. Returns its length, or 0 unless all
// of that was written.
static int64_t write_some(DirectTransfer *direct, const char *data, int64_t bytes, int64_t offset) {
    if (!is_aligned(direct, data)) {
        if (!has_bounce(direct))
            return 0;
        bytes = min_i64(bytes, BOUNCE_BYTES);
        data = memcpy(direct->bounce, data, (size_t)bytes);
    }
    return pwrite(direct->descriptor, data, (size_t)bytes, offset) == bytes ? bytes : 0;
}

bool uncached_write(const UncachedFile *file, const char *data, int64_t bytes, int64_t offset,
                    Error *error) {
    int64_t page = file->alignment.page;
    int64_t head = min_i64(bytes, round_up(offset, page) - offset), done = head;
    int64_t pages_end = bytes - (bytes - head) % page;
    DirectTransfer direct = direct_begin(file, O_WRONLY);
    for (bool works = direct.descriptor >= 0; works && done < pages_end;) {
        int64_t put = write_some(&direct, data + done, pages_end - done, offset + done);
        works = put > 0;
        done += put;
    }
    direct_end(&direct);
    return transfer_write(file->descriptor, data, head, offset, file->path, error) &&
           transfer_write(file->descriptor, data + done, bytes - done, offset + done, file->path,
                          error);
}
