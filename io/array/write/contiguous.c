#include "io/array/write/contiguous.h"

#include "io/array/write/runs.h"
#include "io/array/write/streaming.h"
#include "io/file/file.h"
#include "io/file/file_error.h"
#include "io/file/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    // How much of a mapped file one task takes. Its pages should stay in its core's cache from
    // being zeroed to being filled.
    MAPPED_TASK_BYTES = HUGE_PAGE_BYTES,
    // Touching a page may map the whole huge page around it, which counts as resident memory. A
    // task whose stretches lie far apart therefore touches at most this many huge pages.
    MAPPED_PAGES_A_TASK = 4,
    // Runs of voxels this close together leave no page between them, so their pages are claimed
    // with one call.
    BRIDGED_GAP_BYTES = 4096,
    PAGE_BYTES = 4096
};

// A block is cut into stretches. Each is a box whose voxels lie in one range of the file, with at
// most small gaps. A task stores several stretches in a row.
typedef struct {
    const PartialArray *array;
    View block;
    FileLayout layout;
    int64_t stretch[AXES];
    int64_t stretch_count, stretches_a_task;
    bool is_scattered; // Most bytes between the block's first and last belong to other blocks.
    Mapping *mapping;
    TaskGroup *group;
} BlockWrite;

static bool store_stretch(const BlockWrite *write, int file, const Box *box, Error *error) {
    FileRange range = layout_range(&write->layout, box);
    View target = write->layout.voxels;
    target.box = *box;
    huge_claim(write->array->huge, write->mapping, range.offset, range.bytes);
    target.data = mapping_claim(write->mapping, range.offset, range.bytes);
    if (!target.data)
        return runs_write(&write->layout, &write->block, box, file, write->array->target.text,
                          error);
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

// A lock belongs to a descriptor, so each task opens its own. It has no need of file_open(), since
// taking the lock already makes the client drop its cached pages.
static bool store_locked(const BlockWrite *write, const FileRange *range, int64_t first,
                         int64_t end, Error *error) {
    const char *path = write->array->target.text;
    int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0)
        return file_error_write(path, errno, error);
    bool ok =
        runs_guard(file, range, path, error) && store_stretches(write, file, first, end, error);
    return file_close(file, ok, path, error);
}

static FileRange stretches_range(const BlockWrite *write, int64_t first, int64_t end) {
    Box from = box_tile(&write->block.box, write->stretch, first);
    Box to = box_tile(&write->block.box, write->stretch, end - 1);
    FileRange head = layout_range(&write->layout, &from), tail = layout_range(&write->layout, &to);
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
    layout_choose_stretch(&write->layout, box, task_bytes, mapped ? BRIDGED_GAP_BYTES : 0,
                          write->stretch);
    write->stretch_count = box_tile_count(box, write->stretch);
    FileRange range = mapped ? layout_range(&write->layout, box) : (FileRange){0, 0};
    int64_t stretch_bytes = layout_span(&write->layout, write->stretch);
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
    BlockWrite write = {
        .array = array,
        .block = *block,
        .layout = {view_dense(NULL, array->file.array.type, &whole), array->setup.offset},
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
