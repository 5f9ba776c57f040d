#include "io/array/write/contiguous.h"

#include "io/array/write/streaming.h"
#include "io/file/file.h"
#include "io/file/file_error.h"
#include "io/file/mapping.h"
#include "io/file/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    // How much of the file one task takes. A mapped task's pages should stay in its core's cache
    // from being zeroed to being filled, whereas a parallel file system wants long writes.
    MAPPED_TASK_BYTES = HUGE_PAGE_BYTES,
    WRITTEN_TASK_BYTES = 16 << 20,
    // Touching a page may map the whole huge page around it, which counts as resident memory. A
    // task whose stretches lie far apart therefore touches at most this many huge pages.
    MAPPED_PAGES_A_TASK = 4,
    // Runs of voxels this close together leave no page between them, so their pages are claimed
    // with one call.
    BRIDGED_GAP_BYTES = 4096,
    PAGE_BYTES = 4096,
    // Locks cover whole pages, and this is the largest page of any NFS client.
    LOCK_UNIT = 1 << 16
};

// A block is cut into stretches. Each is a box whose voxels lie in one range of the file, with at
// most small gaps. A task stores several stretches in a row.
typedef struct {
    const PartialArray *array;
    View block;
    View layout; // The file's strides. It has no data.
    int64_t stretch[AXES];
    int64_t stretch_count, stretches_a_task;
    bool is_scattered; // Most bytes between the block's first and last belong to other blocks.
    Mapping *mapping;
    TaskGroup *group;
} BlockWrite;

typedef struct {
    int64_t offset, bytes;
} FileRange;

static int64_t span_bytes(const View *layout, const int64_t count[AXES]) {
    int64_t bytes = dtype_size(layout->type);
    for (int axis = 0; axis < AXES; axis++)
        bytes += (count[axis] - 1) * layout->stride[axis];
    return bytes;
}

static FileRange box_range(const BlockWrite *write, const Box *box) {
    FileRange range = {write->array->setup.offset, span_bytes(&write->layout, box->count)};
    for (int axis = 0; axis < AXES; axis++)
        range.offset += box->start[axis] * write->layout.stride[axis];
    return range;
}

// The largest tile of `box` that spans at most `bytes` of the file with no gap wider than `gap`.
static void choose_stretch(const View *layout, const Box *box, int64_t bytes, int64_t gap,
                           int64_t tile[AXES]) {
    for (int axis = 0; axis < AXES; axis++)
        tile[axis] = 1;
    for (int axis = LAST_AXIS; axis >= 0; axis--) {
        int64_t inner = span_bytes(layout, tile), stride = layout->stride[axis];
        if (stride - inner <= gap)
            tile[axis] = min_i64(box->count[axis], 1 + (bytes - inner) / stride);
        if (tile[axis] < box->count[axis])
            return;
    }
}

static bool write_runs(const BlockWrite *write, int file, const Box *box, Error *error) {
    int64_t run[AXES];
    choose_stretch(&write->layout, box, WRITTEN_TASK_BYTES, 0, run);
    for (int64_t i = 0, count = box_tile_count(box, run); i < count; i++) {
        Box part = box_tile(box, run, i);
        FileRange range = box_range(write, &part);
        if (!transfer_write(file, view_at(&write->block, part.start), range.bytes, range.offset,
                            write->array->target.text, error))
            return false;
    }
    return true;
}

static bool store_stretch(const BlockWrite *write, int file, const Box *box, Error *error) {
    FileRange range = box_range(write, box);
    View target = write->layout;
    target.box = *box;
    huge_claim(write->array->huge, write->mapping, range.offset, range.bytes);
    target.data = mapping_claim(write->mapping, range.offset, range.bytes);
    if (!target.data)
        return write_runs(write, file, box, error);
    view_copy(&target, &write->block, box);
    return true;
}

static bool store_stretches(const BlockWrite *write, int file, int64_t first, int64_t end,
                            Error *error) {
    int64_t voxels = 0;
    for (int64_t i = first; i < end; i++) {
        Box box = box_tile(&write->block.box, write->stretch, i);
        if (!store_stretch(write, file, &box, error))
            return false;
        voxels += box_voxels(&box);
    }
    pool_account(write->array->file.workers->pool, write->group,
                 voxels * dtype_size(write->block.type), 0);
    return true;
}

// An NFS client reads anew what it locks, and sends it to the server before it unlocks. Where there
// are no locks, the only safe way is to bypass the client's cache.
static bool guard_range(int file, const FileRange *range, const char *path, Error *error) {
    int64_t start = range->offset - range->offset % LOCK_UNIT;
    struct flock pages = {.l_type = F_WRLCK,
                          .l_whence = SEEK_SET,
                          .l_start = start,
                          .l_len = round_up(range->offset + range->bytes, LOCK_UNIT) - start};
    int result = TEMP_FAILURE_RETRY(fcntl(file, F_OFD_SETLKW, &pages));
    if (result != 0 && file_error_is_no_locks(errno))
        result = fcntl(file, F_SETFL, O_DIRECT);
    return result == 0 || file_error_write(path, errno, error);
}

// A lock belongs to a descriptor, so each task opens its own. It has no need of file_open(), since
// taking the lock already makes the client drop its cached pages.
static bool store_locked(const BlockWrite *write, const FileRange *range, int64_t first,
                         int64_t end, Error *error) {
    const char *path = write->array->target.text;
    int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0)
        return file_error_write(path, errno, error);
    bool ok =
        guard_range(file, range, path, error) && store_stretches(write, file, first, end, error);
    return file_close(file, ok, path, error);
}

static FileRange stretches_range(const BlockWrite *write, int64_t first, int64_t end) {
    Box from = box_tile(&write->block.box, write->stretch, first);
    Box to = box_tile(&write->block.box, write->stretch, end - 1);
    FileRange head = box_range(write, &from), tail = box_range(write, &to);
    return (FileRange){head.offset, tail.offset + tail.bytes - head.offset};
}

static FileRange huge_pages_around(const FileRange *range) {
    int64_t start = range->offset - range->offset % HUGE_PAGE_BYTES;
    return (FileRange){start, round_up(range->offset + range->bytes, HUGE_PAGE_BYTES) - start};
}

static bool store_task(const void *context, int64_t index, Error *error) {
    const BlockWrite *write = context;
    int64_t first = index * write->stretches_a_task;
    int64_t end = min_i64(first + write->stretches_a_task, write->stretch_count);
    FileRange range = stretches_range(write, first, end);
    bool ok = write->array->setup.method == WRITE_LOCKED
                  ? store_locked(write, &range, first, end, error)
                  : store_stretches(write, write->array->descriptor, first, end, error);
    if (write->is_scattered)
        range = huge_pages_around(&range);
    mapping_drop(write->mapping, range.offset, range.bytes);
    mapping_leave(write->mapping, 1);
    return ok;
}

// Chooses the stretches and deals them to tasks. Gives the range to be mapped, which may be empty.
static FileRange divide_block(BlockWrite *write) {
    const Box *box = &write->block.box;
    bool mapped = write->array->setup.method == WRITE_MAPPED;
    int64_t task_bytes = mapped ? MAPPED_TASK_BYTES : WRITTEN_TASK_BYTES;
    choose_stretch(&write->layout, box, task_bytes, mapped ? BRIDGED_GAP_BYTES : 0, write->stretch);
    write->stretch_count = box_tile_count(box, write->stretch);
    FileRange range = mapped ? box_range(write, box) : (FileRange){0, 0};
    int64_t stretch_bytes = span_bytes(&write->layout, write->stretch);
    int64_t spacing = range.bytes / write->stretch_count;
    write->is_scattered = mapped && spacing > 2 * stretch_bytes;
    write->stretches_a_task = task_bytes / round_up(stretch_bytes, PAGE_BYTES);
    if (write->is_scattered)
        write->stretches_a_task = min_i64(
            write->stretches_a_task, MAPPED_PAGES_A_TASK * divide_up(HUGE_PAGE_BYTES, spacing));
    return range;
}

bool contiguous_write_start(const PartialArray *array, const View *block, TaskGroup *group,
                            Error *error) {
    if (array->setup.method == WRITE_UNCACHED &&
        streaming_suits_block(&array->file.array, block->box.count))
        return streaming_write_start(array, block, group, error);
    Box whole = shape_box(&array->file.array.shape);
    BlockWrite write = {.array = array,
                        .block = *block,
                        .layout = view_dense(NULL, array->file.array.type, &whole),
                        .group = group};
    FileRange range = divide_block(&write);
    int64_t tasks = divide_up(write.stretch_count, write.stretches_a_task);
    write.mapping =
        mapping_open(array->descriptor, range.offset, range.offset + range.bytes, tasks, error);
    if (!write.mapping)
        return false;
    if (pool_submit(array->file.workers->pool, group, store_task, &write, sizeof write, tasks,
                    error))
        return true;
    mapping_leave(write.mapping, tasks);
    return false;
}
