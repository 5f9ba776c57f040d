#include "io/array/write/spread/slices.h"

#include "io/array/write/spread/grid.h"
#include "io/file/cache.h"
#include "io/file/file.h"
#include "io/file/file_error.h"

#include <errno.h>
#include <fcntl.h>

typedef struct {
    const PartialArray *array;
    View block;
    int64_t part[AXES]; // What one task writes. It lies within one slice.
    TaskGroup *group;
} SlicesWrite;

FileLayout slice_layout(const PartialArray *array, int64_t number) {
    Box slice = grid_file_box(&array->file.array, number);
    return (FileLayout){view_dense(NULL, array->file.array.type, &slice), array->setup.offset};
}

static bool create_slice(const void *context, int64_t number, Error *error) {
    const PartialArray *const *array = context;
    Path path = grid_file_path(*array, number);
    int descriptor = grid_file_create(*array, &path, O_WRONLY);
    return descriptor >= 0 ? file_close(descriptor, true, path.text, error)
                           : file_error_write(path.text, errno, error);
}

bool slices_create(const PartialArray *array, Error *error) {
    Pool *pool = array->file.workers->pool;
    TaskGroup group = {0};
    return pool_submit(pool, &group, create_slice, (const void *)&array, sizeof(void *),
                       grid_file_count(&array->file.array), error) &&
           pool_wait(pool, &group, error);
}

// To create a missing file here would hide the loss of the parts that it had.
static int open_slice(const PartialArray *array, const Path *path, Error *error) {
    int descriptor = open(path->text, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0 && errno == ENOENT && array_spans_nodes(array)) {
        cache_forget_name(path->text);
        descriptor = open(path->text, O_WRONLY | O_CLOEXEC);
    }
    if (descriptor < 0)
        (void)(errno == ENOENT ? grid_fail_removed(array, error)
                               : file_error_write(path->text, errno, error));
    return descriptor;
}

static bool fill_part(const SlicesWrite *write, const Box *part, int64_t number,
                      const SpreadFile *file, Error *error) {
    static const FileRange WHOLE_FILE = {0, INT64_MAX / 4};
    const PartialArray *array = write->array;
    FileLayout layout = slice_layout(array, number);
    FileRange range = layout_range(&layout, part);
    bool is_first = range.offset == layout.offset;
    bool is_shared = box_voxels(part) < box_voxels(&layout.voxels.box);
    if (is_shared && array->setup.method == WRITE_LOCKED &&
        !runs_guard(file->descriptor, is_first ? &WHOLE_FILE : &range, file->path, error))
        return false;
    return runs_write(&layout, &write->block, part, file->descriptor, file->path, error) &&
           (!is_first || array->format->folder->write_outline(file, error));
}

static bool write_part(const void *context, int64_t index, Error *error) {
    const SlicesWrite *write = context;
    const PartialArray *array = write->array;
    Box part = box_tile(&write->block.box, write->part, index);
    int64_t number = grid_file_holding(&array->file.array, part.start);
    Path path = grid_file_path(array, number);
    SpreadFile file = {&array->file, array->outline, open_slice(array, &path, error), path.text,
                       .chunks = NULL};
    if (file.descriptor < 0)
        return false;
    bool ok = fill_part(write, &part, number, &file, error);
    if (ok)
        pool_account(array->file.workers->pool, write->group,
                     box_voxels(&part) * dtype_size(write->block.type), 0);
    return file_close(file.descriptor, ok, path.text, error);
}

// A slice spans each axis or has one index of it, so no part reaches from one slice into another.
bool slices_write_start(const PartialArray *array, const View *block, TaskGroup *group,
                        Error *error) {
    SlicesWrite write = {.array = array, .block = *block, .group = group};
    const ArraySpec *spec = &array->file.array;
    Box slice = grid_file_box(spec, grid_file_holding(spec, block->box.start));
    Box in_slice = box_intersect(&block->box, &slice);
    box_slab_tile(&in_slice, WRITTEN_TASK_BYTES / dtype_size(block->type), write.part);
    return pool_submit(array->file.workers->pool, group, write_part, &write, sizeof write,
                       box_tile_count(&block->box, write.part), error);
}
